// What the library keeps and uses, and which library is open.

import { button } from "../components/controls.js";
import { ask } from "../components/dialog.js";
import { header } from "../components/layout.js";
import { row, section, switchRow } from "../components/rows.js";
import { updateSettings } from "../data/edits.js";
import { library } from "../data/library.js";
import { session } from "../data/server.js";
import { fill, h, noteFocus } from "../utils/dom.js";
import { count } from "../utils/format.js";
import { askForNewLibrary, libraryList } from "./libraries.js";

const DAY_SECONDS = 24 * 60 * 60;
const LIFETIMES_IN_DAYS = [7, 30, 90, 365, 3 * 365];

/** `erases` says what is lost for good when a switch is moved to `erasesWhen`. */
const SWITCHES = [
  {
    name: "keepPreviews",
    label: "Keep previews",
    text: "A small copy of each photo added from now on, to browse here. Originals are never kept.",
    erasesWhen: false,
    erases: "Every preview is erased. Faces and names stay.",
  },
  {
    name: "enrolledOnly",
    label: "Keep face data only of named people",
    text: "Strangers leave nothing behind, but unnamed faces can no longer be grouped.",
    erasesWhen: true,
    erases: "The crops and face data of everyone who has no name yet are erased.",
  },
  {
    name: "ignoreGender",
    label: "Use no evidence of gender",
    text: "Whether a face looks male or female then plays no part in suggestions.",
  },
];

export function settingsView(_, signal) {
  const privacy = h("div.rows");
  let shownFingerprint;

  function show() {
    const settings = library.details.settings ?? {};
    shownFingerprint = JSON.stringify(settings);
    const restoreFocus = noteFocus(privacy);
    fill(
      privacy,
      SWITCHES.map((each) => settingRow(each, settings, change)),
      lifetimeRow(settings, change),
    );
    restoreFocus();
  }

  async function change(settings, erases) {
    const agreed =
      !erases ||
      (await ask({ title: "Erase for good?", text: erases, action: "Erase", isFinal: true }));
    if (!agreed || !(await updateSettings(settings))) show();
  }

  library.onChange(
    () => JSON.stringify(library.details.settings ?? {}) !== shownFingerprint && show(),
    signal,
  );
  show();
  const newLibrary =
    library.canCreateLibraries &&
    button({ label: "New library", icon: "plus", run: askForNewLibrary });
  const signOut = button({ label: "Forget the key", icon: "lock", run: () => session.end() });
  return h(
    "div.settings",
    header({ title: "Settings", note: ["For the library ", h("bdi", library.id)] }),
    section(
      "Privacy",
      !library.isAdmin && h("small", "Changing these takes an admin key."),
      privacy,
    ),
    section(
      "This browser",
      null,
      h("div.rows", row("Access", "This browser remembers the key from your link.", signOut)),
    ),
    !library.caller.libraryId && section("Libraries", newLibrary, libraryList(signal)),
  );
}

function settingRow({ name, label, text, erasesWhen, erases }, settings, change) {
  return switchRow({
    label,
    text,
    checked: settings[name],
    disabled: !library.isAdmin,
    change: (isOn) => change({ [name]: isOn }, isOn === erasesWhen && erases),
  });
}

function lifetimeRow(settings, change) {
  const current = parseFloat(settings.faceLifetime ?? "0") / DAY_SECONDS;
  const wording = (days) => (days ? `After ${count(days, "day")}` : "Never");
  const option = (days) => h("option", { value: days, selected: days === current }, wording(days));
  const onchange = () => {
    const days = Number(control.value);
    const erases = `Crops, face data and previews are erased ${count(days, "day")} after their photo was added, starting now.`;
    change({ faceLifetime: days ? `${days * DAY_SECONDS}s` : null }, days > 0 && erases);
  };
  const lifetimes = [...new Set([0, current, ...LIFETIMES_IN_DAYS])].sort((a, b) => a - b);
  const control = h(
    "select",
    { onchange, disabled: !library.isAdmin, "data-focus": "lifetime" },
    lifetimes.map(option),
  );
  return row(
    "Erase face data",
    "Counted from when a photo was added. The names on photos stay.",
    control,
  );
}
