// Search and sort a long leaderboard. Both are kept when a live page reloads itself.
const find = document.getElementById("find"), sort = document.getElementById("sort");
const table = document.querySelector(".board"), body = table.tBodies[0];
const rows = [...body.rows], headings = [...table.tHead.rows[0].cells];
const plain = text => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

function filter() {
  const wanted = plain(find.value.trim());
  for (const each of document.querySelectorAll("[data-name]"))
    each.hidden = !plain(each.dataset.name).includes(wanted);
}

// The choice is a column's number from 1, which is negative for a descending order.
function order() {
  const column = Math.abs(sort.value) - 1, sign = Math.sign(sort.value);
  const figure = row => parseFloat(row.cells[column].textContent.replace(/[~≥,]/g, ""));
  const byName = (a, b) => sign * a.dataset.name.localeCompare(b.dataset.name, "en", {numeric: true});
  const byFigure = (a, b) => isNaN(figure(a)) - isNaN(figure(b)) || sign * (figure(a) - figure(b)) || 0;
  body.replaceChildren(...[...rows].sort(headings[column].matches(".text") ? byName : byFigure));
  headings.forEach((each, k) => each.ariaSort = k != column ? null : sign > 0 ? "ascending" : "descending");
}

function update(change) {
  change();
  history.replaceState([find.value, sort.value], "");
}

headings.forEach((heading, k) => {
  const name = heading.textContent.trim();
  if (!name) return;
  sort.append(new Option(`${name}, rising`, k + 1), new Option(`${name}, falling`, -k - 1));
  heading.style.cursor = "pointer";
  heading.onclick = () => { sort.value = sort.value == k + 1 ? -k - 1 : k + 1; update(order); };
});
find.oninput = () => update(filter);
sort.onchange = () => update(order);
if (history.state) {
  [find.value, sort.value] = history.state;
  filter();
  if (sort.value) order();
}
