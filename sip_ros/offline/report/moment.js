// Each live instance's action and shares, in figures.

const MOST_LISTED = 60;

function makeMoment(list, drive, view) {
  function describe({ track, sample, status, binding, cells, brightest }) {
    const model = track.model, card = element("div", track.name === view.selected ? "instance chosen" : "instance");
    const line = card.appendChild(element("div", "line"));
    line.append(element("span", "name", track.name));
    if (binding) line.append(element("span", "tag", "binding"));
    const action = line.appendChild(element("span", "action", status === OK ? actionOf(drive, track, sample) : drive.statuses[status]));
    action.style.background = bandColour(drive, track, sample);
    if (isAssumed(drive, sample)) action.style.color = INK;
    card.addEventListener("pointerdown", () => view.select(track.name));
    if (status !== OK) {
      card.append(status === STALE ? element("p", "note", "No recent belief.") : element("p", "note bad", "This cannot be explained."));
      return card;
    }
    if (drive.best[sample] !== drive.action[sample]) {
      card.append(element("p", "note bad", `The tables' best action is ${model.actions[drive.best[sample]]}.`));
    }
    if (cannotTell(drive, sample)) {
      card.append(element("p", "note unclear", "Cannot tell whether anything is worth knowing: the error is too large here."));
    } else if (!brightest) card.append(element("p", "note", "Nothing is worth knowing."));
    if (!brightest && track.name !== view.selected) return card;
    cells.forEach((cell, feature) => {
      const row = card.appendChild(element("div", "share")), bar = element("div", "bar");
      bar.style.width = `${100 * Math.max(drive.share[cell], 0) / model.largest}%`;
      bar.style.background = drive.opacity[cell] ? AMBER : UNLIT;
      row.append(element("span", "", model.labels[feature]), bar, element("span", "figure", shareText(model, drive.share[cell])));
    });
    return card;
  }

  return function draw() {
    const more = view.live.length > MOST_LISTED ? `; the first ${MOST_LISTED} are listed` : "";
    document.getElementById("live").textContent = `${view.live.length} live${more}`;
    list.replaceChildren(...view.live.slice(0, MOST_LISTED).map(describe));
  };
}
