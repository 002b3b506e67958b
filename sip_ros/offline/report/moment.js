// One moment in words and figures: the vehicle's answer, then each live instance's.

const MOST_LISTED = 60;

function makeMoment(list, drive, view) {
  const [cause, meaning, answer, live] = ["cause", "meaning", "answer", "live"].map(id => document.getElementById(id));

  function describe({ track, sample, status, binding, holder, silent, matters, cells, brightest }) {
    const model = track.model, card = element("div", track.name === view.selected ? "instance chosen" : "instance");
    const line = card.appendChild(element("div", "line")), note = (text, kind = "") => card.append(element("p", `note ${kind}`, text));
    line.append(element("span", "name", track.name));
    if (holder) line.append(term("holder", "holds it", "tag"));
    else if (binding && status === OK) line.append(term("binding", "binding", "tag"));
    const assumed = has(drive, sample, UNREPORTED), name = bandName(drive, sample);
    const action = line.appendChild(term(status === STALE ? "stale" : status ? "refused" : assumed ? "assumed" : "action", assumed ? `would ${name}` : name, "action"));
    Object.assign(action.style, { background: bandColour(drive, sample), color: assumed ? INK : "" });
    card.addEventListener("pointerdown", event => event.target.dataset.term || event.pointerType === "touch" || toggle(track));
    card.addEventListener("pointerup", event => event.target.dataset.term || event.pointerType !== "touch" || toggle(track));

    const [said, why] = drive.texts[drive.text[sample]].split("\n");
    if (status !== OK) {
      note(said, status === STALE && !silent ? "" : "bad");
      return card;
    }
    const unclear = has(drive, sample, CANNOT_TELL), unknown = has(drive, sample, UNKNOWN_ACTION);
    if (unknown) note(`The planner says “${actionOf(drive, sample)}”, which this model does not have.`, "bad");
    else if (drive.best[sample]) note(`Its model's best action is ${drive.texts[drive.best[sample]]}.`, "bad");
    if (unclear) note("Cannot tell whether anything is worth knowing: the error is too large here.", "unclear");
    else if (!brightest) note("Nothing is worth knowing.");
    else card.append(element("p", "said", said));
    if (brightest || track.name === view.selected) {
      cells.forEach((cell, feature) => {
        const row = card.appendChild(element("div", "share")), bar = element("div", "bar");
        bar.style.width = `${100 * Math.max(drive.share[cell], 0) / model.largest}%`;
        bar.style.background = drive.opacity[cell] ? AMBER : UNLIT;
        row.append(element("span", "", track.labels[feature]), bar, term("share", shareText(model, drive.share[cell]), "figure"));
      });
    }
    if (matters && track === view.live[0].track) {
      if (has(drive, sample, JOINT)) note(drive.jointAssumed);
      if (why && (track.name === view.selected || !view.live[1]?.matters)) note(why, "why");
    }
    return card;
  }

  const toggle = track => view.select(track.name === view.selected ? null : track.name);

  return function draw() {
    const vehicle = vehicleAt(drive, view.tick), kind = vehicle.cause || (view.live.some(entry => entry.status === OK) ? "free" : "idle");
    cause.className = `cause ${kind}`;
    cause.textContent = document.getElementById(`term-${kind}`).previousElementSibling.textContent;
    meaning.textContent = meaningOf(kind);
    answer.textContent = drive.texts[drive.answer[view.tick] ?? drive.idle];

    const listed = view.live.slice(0, MOST_LISTED), cards = listed.map(describe), rest = listed.findIndex(entry => !entry.matters);
    if (rest >= 0) cards.splice(rest, 0, element("p", "divider", "These take no part in the decision now."));
    const gone = missedBy(vehicle).filter(name => name !== view.selected && !view.live.some(entry => entry.track.name === name));
    cards.unshift(...gone.slice(0, MOST_LISTED).map(name => element("p", "instance bad", `${name} has fallen silent.`)));
    if (view.selected !== null && listed[0]?.track.name !== view.selected) {
      cards.unshift(element("p", "instance chosen absent", `${view.selected} is not live at this moment.`));
    }
    live.textContent = `${view.live.length} live${view.live.length > MOST_LISTED ? `; the first ${MOST_LISTED} are listed` : ""}`;
    list.replaceChildren(...cards);
  };
}
