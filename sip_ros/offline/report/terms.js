// Anything with a `data-term` shows that term's entry of the glossary when it is pointed at, focused or tapped.

const meaningOf = term => document.getElementById(`term-${term}`).textContent;

function term(name, text, className = "") {
  const word = element("span", className, text);
  word.dataset.term = name;
  return word;
}

function explainTerms(tip) {
  for (const word of document.querySelectorAll("[data-term]:not(li *)")) word.tabIndex = 0;
  function show(event) {
    const word = event.target.closest?.("[data-term]");
    tip.hidden = !word;
    if (!word) return;
    const { left, top, bottom } = word.getBoundingClientRect();
    tip.textContent = meaningOf(word.dataset.term);
    tip.style.left = `${Math.max(8, Math.min(left, innerWidth - tip.offsetWidth - 8))}px`;
    tip.style.top = `${bottom + tip.offsetHeight + 12 < innerHeight ? bottom + 6 : top - tip.offsetHeight - 6}px`;
  }
  for (const type of ["pointerover", "focusin"]) addEventListener(type, show);
  addEventListener("scroll", () => tip.hidden = true, true);
}
