export default function ({ data, parentElement, setTriggerValue }) {
  const onPick = data.clickable ? (index) => setTriggerValue("clicked", index) : undefined;
  drawChips(parentElement.querySelector(".root"), data.chips, { label: data.label, ids: data.ids, onPick });
}
