// Faces that have no name yet: their groups, the merges suggested, and those set aside.

import { avatar, button, removableChip, tabs } from "../components/controls.js";
import { makeDropTarget } from "../components/drag.js";
import { faceGrid } from "../components/face-grid.js";
import { groupCard } from "../components/group-card.js";
import { mergeGroups } from "../components/group-merging.js";
import { icon } from "../components/icons.js";
import { header, notice } from "../components/layout.js";
import { mergePair } from "../components/merge-pair.js";
import { PagedList } from "../components/paged-list.js";
import { noPhotosYet } from "../components/photo-grid.js";
import { Selection } from "../components/selection.js";
import * as edits from "../data/edits.js";
import { State, library } from "../data/library.js";
import { canDecide, listedPeople } from "../data/people.js";
import { fill, h } from "../utils/dom.js";
import { count, nameOf } from "../utils/format.js";
import { linkTo, remember } from "../utils/route.js";

const PEOPLE_IN_DOCK = 10;

function unnamedHeader(current, note) {
  const names = { groups: "Groups", merges: "Suggested merges", ignored: "Ignored" };
  const links = Object.entries(names).map(([name, label]) => ({
    label,
    href: linkTo(name),
    isCurrent: name === current,
  }));
  return header({ title: "Unnamed faces", note, actions: tabs("Unnamed faces", links) });
}

export function groupsView({ params }, signal) {
  let aroundGroupId = params.get("around") ?? "";
  const total = h("span");
  const help = h("div.help");
  const selection = new Selection();

  async function load(paging) {
    const centre = aroundGroupId;
    const page = await library
      .pages("ListGroups", "groups", { aroundGroupId })(paging)
      .catch((error) => {
        if (!centre || error.code !== "not_found") throw error;
      });
    // The group in the centre comes first, unless it has been named, ignored or merged.
    if (centre && (!page || (!paging.pageToken && page.items[0]?.id !== centre))) {
      if (centre === aroundGroupId) setCentre("");
      return load({ ...paging, pageToken: "" });
    }
    total.textContent = count(page.totalSize, "group");
    help.hidden = !page.totalSize;
    return page;
  }

  function setCentre(groupId) {
    aroundGroupId = groupId;
    if (!signal.aborted) remember({ around: groupId });
    const tip = [
      "Pick a group to see its look-alikes.",
      library.canTag && " Drag or tick to merge.",
    ];
    fill(
      help,
      groupId
        ? removableChip("Most alike first", () => rankAround(""), icon("search"))
        : h("p", tip),
    );
  }

  async function rankAround(groupId) {
    setCentre(groupId);
    await list.restart();
    scrollTo({ top: 0 });
  }

  const draw = (group) =>
    groupCard(group, { selection, rankAround, done: () => list.remove(group.id) });
  const list = new PagedList({
    kind: "group-grid",
    load,
    draw,
    empty: allNamed,
    selection,
    signal,
  });
  selection.attach(list, (groups) => controls(groups, selection), signal);
  setCentre(aroundGroupId);
  return [unnamedHeader("groups", total), help, list.element, selection.bar, dock(signal)];
}

function controls(groups, selection) {
  const ids = groups.map((group) => group.id);
  const merge = () => selection.clearAfter(mergeGroups(groups.toSorted((a, b) => b.size - a.size)));
  return [
    button({
      label: "Ignore",
      icon: "ignore",
      run: () =>
        selection.clearAfter(edits.dismissGroups({ groupIds: ids, seen: groups }, edits.IGNORE)),
    }),
    ids.length > 1
      ? button({ label: `Merge ${ids.length} groups`, icon: "merge", kind: "primary", run: merge })
      : h("span.hint", "Tick another to merge"),
  ];
}

/** People to drop a group on. It shows only during a drag. */
function dock(signal) {
  const element = h("div.dock", { "aria-hidden": true });
  const target = (person) => {
    const card = h("span", avatar(person), h("bdi", nameOf(person)));
    makeDropTarget(card, (group) => edits.name({ groupId: group.id, seen: [group] }, person));
    return card;
  };
  const recognised = () => listedPeople().filter((person) => !person.optedOut);
  addEventListener(
    "dragstart",
    () => fill(element, recognised().slice(0, PEOPLE_IN_DOCK).map(target)),
    { signal },
  );
  return element;
}

function allNamed() {
  const { photoCount, settled } = library.details;
  if (!photoCount) return noPhotosYet();
  if (!settled) return notice("face", "Grouping faces…", "Groups appear here in a moment.");
  return notice(
    "review",
    "No unnamed faces",
    "Every face has a name or is ignored.",
    button({ label: "See people", href: linkTo("people") }),
  );
}

export function mergesView(_, signal) {
  async function load(paging) {
    const page = await library.pages("ListMergeSuggestions", "suggestions")(paging);
    const idOf = ({ source, into }) =>
      JSON.stringify([source, into].map((side) => side.groupId ?? side.personId));
    return { ...page, items: page.items.map((merge) => ({ ...merge, id: idOf(merge) })) };
  }
  const draw = (merge) => {
    const answer = (edit) => async () => (await edit(merge)) && list.remove(merge.id);
    const answers = [
      button({ label: "Different", icon: "close", run: answer(edits.refuseMerge) }),
      button({
        label: "Same person",
        icon: "check",
        kind: "primary",
        run: answer(edits.acceptMerge),
      }),
    ];
    return h(
      "article.card.merge-card",
      mergePair(merge),
      canDecide(merge) && h("div.actions", answers),
    );
  };
  const empty = () =>
    notice(
      "merge",
      "No merges to suggest",
      "Groups and people that look like one person appear here.",
    );
  const list = new PagedList({ kind: "merge-grid", load, draw, empty, signal });
  return [unnamedHeader("merges", "Pairs that may be one person"), list.element];
}

export function ignoredView(_, signal) {
  const states = [State.IGNORED, State.NOT_A_FACE, State.DOUBTFUL];
  const empty = () =>
    notice(
      "ignore",
      "Nothing is ignored",
      "Strangers and things that are not faces end up here, in case you change your mind.",
    );
  const grid = faceGrid({
    load: library.pages("ListFaces", "faces", { states }),
    empty,
    signal,
    hasCaption: () => true,
  });
  return [unnamedHeader("ignored", "Strangers, and things that are not faces"), grid.element];
}
