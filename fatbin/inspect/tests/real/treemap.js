// Appended to a treemap page by treemap.rs. It uses the page as a person would, and leaves what
// it saw in the title.
addEventListener("load", () => {
  const boxes = () => [...document.querySelectorAll("#map > .box")];
  const labels = () => boxes().map(box => box.querySelector("span").textContent).sort().join(" | ");
  const click = text => {
    const { x, y } = boxes().find(box => box.textContent.startsWith(text)).getBoundingClientRect();
    document.elementFromPoint(x + 8, y + 8).click();
  };
  const type = value => {
    Object.assign(document.getElementById("search"), { value }).dispatchEvent(new Event("input"));
  };
  const steps = [
    () => {},
    () => click("bulk.fatbin"),
    () => click("bulk"),
    () => document.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" })),
    () => type("BULK<3>"),
    () => type("onerror script"),
    () => type("no such name"),
  ];
  const seen = steps.map(step => (step(), labels()));
  seen.push(`${document.querySelectorAll("img").length} images`);
  document.title = JSON.stringify(seen);
});
