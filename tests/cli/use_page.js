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

  one("#verdicts input").click();
  seen.push(`unticked ${drawn()}`);
  document.documentElement.replaceChildren(seen.join("; "));
})();
