// A textarea cannot say where its characters are, so a hidden copy with the same layout is measured.

function textGeometry(area, copy) {
  const range = document.createRange();

  function boxes(start, end) {
    // Laying out a long text twice would slow typing, so the copy catches up only when asked.
    if (copy.shown !== area.value) copy.textContent = `${(copy.shown = area.value)}\u200b`;
    copy.style.width = `${area.clientWidth}px`;
    copy.style.translate = `0 ${-area.scrollTop}px`;
    range.setStart(copy.firstChild, Math.min(start, copy.firstChild.length));
    range.setEnd(copy.firstChild, Math.min(end, copy.firstChild.length));
    return [...range.getClientRects()];
  }

  // The index of the character under a point, or null.
  function characterAt(x, y) {
    const box = (index) => boxes(index, index + 1).at(-1);
    let [low, high] = [0, area.value.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((box(middle)?.bottom ?? -Infinity) < y) low = middle + 1;
      else high = middle;
    }
    // Along the line one by one, since text may run from right to left.
    for (let index = low; index < Math.min(area.value.length, low + 500); index++) {
      const place = box(index);
      if (place && place.top > y + place.height / 2) break;
      if (place && place.left <= x && x < place.right) return index;
    }
    return null;
  }

  return { boxes, characterAt };
}

// Python counts code points and JavaScript counts UTF-16 units.
function toUtf16(text, offsets) {
  if (!/[\u{10000}-\u{10ffff}]/u.test(text)) return offsets;
  const units = [0];
  for (const character of text) units.push(units.at(-1) + character.length);
  return offsets.map((offset) => units[offset] ?? text.length);
}
