// The reader's own choices. They stay in the browser, and out of shared links.

const chosen = {};
const systemDark = matchMedia("(prefers-color-scheme: dark)");

// A browser that blocks storage throws, and the choice then lasts as long as the page.
function choice(name) {
  try {
    return chosen[name] ?? localStorage.getItem(`relight.${name}`);
  } catch {
    return null;
  }
}

function choose(name, value) {
  chosen[name] = value;
  try {
    localStorage.setItem(`relight.${name}`, value);
  } catch {}
}

export const theme = () => choice("theme") ?? (systemDark.matches ? "dark" : "light");
export const switchTheme = () => choose("theme", theme() === "dark" ? "light" : "dark");
export const onSystemTheme = (listener) => systemDark.addEventListener("change", listener);

export const usesUtc = () => choice("zone") !== "local";
export const switchZone = () => choose("zone", usesUtc() ? "local" : "utc");
