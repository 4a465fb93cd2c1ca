// The settings that let guests find their own photos.

import { button } from "../components/controls.js";
import { ask, field } from "../components/dialog.js";
import { row, switchRow } from "../components/rows.js";
import { showError, showToast } from "../components/toast.js";
import { albumIds } from "../data/collections.js";
import { updateSettings } from "../data/edits.js";
import { library } from "../data/library.js";
import { rpc } from "../data/server.js";
import { fill, h, noteFocus } from "../utils/dom.js";

/** The longest that the server allows. */
const LIFETIME = `${24 * 60 * 60}s`;
const THIS_COMPUTER = /^(localhost|127\.[\d.]+|\[::1\])$/;

export function guestAccess(signal) {
  const rows = h("div.rows");
  const isOn = () => Boolean(library.details.settings?.guestSearch);
  let isShownOn;

  function show() {
    isShownOn = isOn();
    const restoreFocus = noteFocus(rows);
    fill(
      rows,
      switchRow({
        label: "Let guests search by a selfie",
        text: "Whosin cannot tell whose selfie it is, so whoever has a link can find anyone's photos. No link works while this is off.",
        checked: isShownOn,
        change: async (guestSearch) => (await updateSettings({ guestSearch })) || show(),
      }),
      isShownOn &&
        row(
          "Guest link",
          "It works for a day. Make one for each guest, since those who share a link can reach each other's photos.",
          button({ label: "Make a link", icon: "link", run: () => makeLink().catch(showError) }),
        ),
    );
    restoreFocus();
  }

  library.onChange(() => isOn() !== isShownOn && show(), signal);
  show();
  return rows;
}

async function makeLink() {
  const albums = await albumIds();
  const link = await (albums.length ? askForAlbum(albums) : guestLink());
  if (link) await showLink(link);
}

function askForAlbum(albums) {
  const options = albums.map((id) => h("option", { value: id }, id));
  const select = h("select", { name: "album" }, h("option", { value: "" }, "All photos"), options);
  return ask({
    title: "Make a guest link",
    fields: h("label.field", h("span", "What the guest may search"), select),
    action: "Make the link",
    run: ({ album }) => guestLink(album),
  });
}

async function guestLink(album) {
  const request = { libraryId: library.id, role: "ROLE_GUEST", lifetime: LIFETIME };
  const token = await rpc(
    "CreateToken",
    { ...request, albumIds: album ? [album] : [] },
    "AccessService",
  );
  const fragment = new URLSearchParams({ key: token.secret, library: library.id });
  return `${location.origin}${location.pathname}#${fragment}`;
}

function showLink(link) {
  const warnings = [
    THIS_COMPUTER.test(location.hostname) &&
      "This address works only on this computer. For a link that works on a guest's phone, open Whosin by its address on the network.",
    !library.details.settings?.keepPreviews &&
      "This library keeps no previews, so a guest sees only their face from each photo.",
  ];
  const onfocus = ({ target }) => target.select();
  return ask({
    title: "Guest link",
    text: "Send it to one guest. It is shown only now.",
    fields: field(
      "Link",
      { value: link, readonly: true, onfocus },
      { hint: warnings.filter(Boolean).join(" ") },
    ),
    action: "Copy",
    run: () => copy(link),
  });
}

async function copy(link) {
  try {
    await navigator.clipboard.writeText(link);
  } catch {
    throw new Error(
      "The browser did not let the page copy it. Select the link, and copy it yourself.",
    );
  }
  showToast("Link copied");
}
