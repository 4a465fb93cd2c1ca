// What the library keeps and uses, and which library is open.

import { scalingSwitch } from "../components/adding.js";
import { button } from "../components/controls.js";
import { ask } from "../components/dialog.js";
import { header } from "../components/layout.js";
import { row, section, switchRow } from "../components/rows.js";
import { updateSettings } from "../data/edits.js";
import { library } from "../data/library.js";
import { session } from "../data/session.js";
import { fill, h, noteFocus } from "../utils/dom.js";
import { count } from "../utils/format.js";
import { guestAccess } from "./guest-access.js";
import { NEW_LIBRARY, askForNewName, confirmLibraryDeletion, libraryList } from "./libraries.js";
import { USUAL_KEY } from "./welcome.js";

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
    const run = () => updateSettings(settings);
    const question = { title: "Erase for good?", text: erases, action: "Erase", isFinal: true };
    if (!(await (erases ? ask({ ...question, run }) : run()))) show();
  }

  library.onChange(
    () => JSON.stringify(library.details.settings ?? {}) !== shownFingerprint && show(),
    signal,
  );
  show();
  const name = h("bdi", library.name);
  library.onChange(() => fill(name, library.name), signal);
  return h(
    "div.settings",
    header({ title: "Settings", note: ["For the library ", name] }),
    section(
      "Privacy",
      !library.isAdmin && h("small", "Changing these takes an admin key."),
      privacy,
    ),
    library.isAdmin && section("Guests", null, guestAccess(signal)),
    section("This browser", null, h("div.rows", library.canUpload && scalingSwitch(), keyRows())),
    !library.caller.libraryId &&
      section("Libraries", library.canCreateLibraries && button(NEW_LIBRARY), libraryList(signal)),
    library.isAdmin && section("This library", null, h("div.rows", libraryRows())),
  );
}

function keyRows() {
  const forget = button({ label: "Forget the key", icon: "lock", run: () => session.end() });
  if (session.isUsual)
    return row("Access", "This browser remembers the key from your link.", forget);
  const text = "This tab uses the key from the link that opened it. Other tabs keep theirs.";
  return row("Access", text, session.usualKey ? button(USUAL_KEY) : forget);
}

function libraryRows() {
  const rename = button({ label: "Rename", icon: "edit", run: askForNewName });
  const remove = button({ label: "Delete library", icon: "trash", run: confirmLibraryDeletion });
  return [
    row("Name", ["Commands and programs go on calling it ", h("code", library.id), "."], rename),
    row("Delete", "Erases all its names, faces and previews for good.", remove),
  ];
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
