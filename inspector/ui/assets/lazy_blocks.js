// A scrolling box of any number of tokens, of which only the blocks near the view are drawn.

const TOKENS_IN_A_BLOCK = 300;

// Where blocks start: after a line end if one is near, else at a space, and never inside a character.
function blockStarts(chips) {
  const tests = [(i) => chips[i - 1].hex.endsWith("0a"), (i) => chips[i].hex.startsWith("20"), (i) => !/^[89ab]/.test(chips[i].hex)];
  const starts = [0];
  while (starts.at(-1) + 2 * TOKENS_IN_A_BLOCK < chips.length) {
    const near = Array.from({ length: TOKENS_IN_A_BLOCK / 2 }, (_, i) => starts.at(-1) + TOKENS_IN_A_BLOCK + i);
    starts.push(tests.reduce((found, test) => found ?? near.find(test), undefined) ?? near[0]);
  }
  return [...starts, chips.length];
}

// `draw(from, to)` gives the nodes of one block. Gives nodeOf(index), which draws that token's block if need be.
function lazyBlocks(box, starts, draw) {
  const [heights, scrolled] = [[...box.children].map((block) => block.offsetHeight), box.scrollTop];
  const blocks = starts.slice(1).map((to, n) => Object.assign(element("div"), { from: starts[n], to }));
  function fill(block) {
    if (block.firstChild) return;
    block.style.height = "";
    block.append(draw(block.from, block.to));
  }

  box.observer?.disconnect();
  box.replaceChildren(...blocks);
  fill(blocks[0]);
  if (blocks.length > 1) {
    const usual = blocks[0].offsetHeight || 300;
    blocks.slice(1).forEach((block, n) => (block.style.height = `${heights[n + 1] || usual}px`));
    const onSight = (entries) => entries.forEach((entry) => entry.isIntersecting && fill(entry.target));
    box.observer = new IntersectionObserver(onSight, { root: box, rootMargin: "200px" });
    blocks.forEach((block) => box.observer.observe(block));
    box.scrollTop = scrolled;
  }
  return (index) => {
    const block = blocks.find((each) => each.from <= index && index < each.to);
    if (block) fill(block);
    return block?.querySelector(`[data-index="${index}"]`);
  };
}

// Unlike scrollIntoView, it leaves the page where it is.
function reveal(box, place) {
  const view = box.getBoundingClientRect();
  if (place.top < view.top || place.bottom > view.bottom) box.scrollTop += place.top - view.top - view.height / 2;
}
