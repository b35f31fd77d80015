// Uses the report as a reader would, then replaces it with what was seen.
(async () => {
  const one = (selector) => document.querySelector(selector);
  const drawn = () => document.querySelectorAll(".finding").length;
  const seen = [];

  const atFirst = drawn();
  one("#more").click();
  seen.push(`drawn ${atFirst}, then ${drawn()}`);

  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "/", bubbles: true }));
  seen.push(`focus ${document.activeElement.id}`);
  one("#search").value = "NUMBER 9999.";
  one("#search").dispatchEvent(new Event("input", { bubbles: true }));
  seen.push(one("#count").textContent);

  const opened = new Promise((resolve) => one(".finding").addEventListener("toggle", resolve));
  one(".finding summary").click();
  await opened;
  seen.push(one(".fault").textContent.includes("</" + "script><img") ? "source shown" : "source lost");
  seen.push(`images ${document.images.length}`);

  const luminance = (colour) => {
    const [red, green, blue] = colour.match(/\d+/g).map((part) => ((part / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const background = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour.startsWith("rgba") ? background(node.parentElement) : luminance(colour);
  };
  const contrast = (node) => Math.exp(Math.abs(Math.log(luminance(getComputedStyle(node).color) / background(node))));
  const texts = [...document.querySelectorAll("h1, p, label, dt, code, .verdict, .place, .line")];
  seen.push(`${background(document.body) < 0.5 ? "dark" : "light"} with ${texts.filter((node) => contrast(node) < 4.5).length} faint texts`);

  one("#verdicts input").click();
  seen.push(`unticked ${drawn()}`);
  document.documentElement.replaceChildren(seen.join("; "));
})();
