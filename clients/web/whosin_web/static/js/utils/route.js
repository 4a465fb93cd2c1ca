// The page's address, which lives in the fragment: #/people/ID?photo=ID

export function routeOf(hash = location.hash) {
  const [path, query] = hash.slice(1).split("?");
  const [, name = "", id = ""] = path.split("/");
  // Unlike decodeURIComponent, this does not throw on an address that was cut short.
  const decoded = new URLSearchParams(`id=${id}`).get("id");
  return { name, id: decoded, params: new URLSearchParams(query) };
}

/** Make an address. A parameter may be a list; empty ones are left out. */
export function linkTo(name, id = "", params = {}) {
  return address({ name, id, params: new URLSearchParams() }, params);
}

/** An address, by default the present one, with some parameters changed. */
export const linkWith = (changes, hash) => address(routeOf(hash), changes);

function address({ name, id, params }, changes) {
  for (const [key, values] of Object.entries(changes)) {
    params.delete(key);
    for (const value of [values].flat().filter(Boolean)) params.append(key, value);
  }
  const query = params.toString();
  return `#/${name}${id && `/${encodeURIComponent(id)}`}${query && `?${query}`}`;
}

export function go(link) {
  location.hash = link;
}

/** Record a view's own state in the address, without drawing the view again. */
export function remember(changes) {
  history.replaceState(history.state, "", linkWith(changes));
}
