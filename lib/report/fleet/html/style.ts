/** The style sheet of the acceptance record, for a screen and for paper. */
export const STYLE = `
* { box-sizing: border-box; print-color-adjust: exact; }
html { font: 14px/1.45 system-ui, Helvetica, Arial, sans-serif; color: #1f2933; background: #fff; }
body { max-width: 80rem; margin: 0 auto; padding: 2rem 1.5rem; overflow-wrap: anywhere; }
h1 { font-size: 1.9rem; margin: 0 0 .8rem; }
h2 { font-size: 1.3rem; margin: 2.2rem 0 .7rem; border-bottom: 2px solid #1f2933; }
h3 { font-size: 1rem; margin: 1.1rem 0 .4rem; }
h2, h3, details[open] > summary { break-after: avoid; }
p { margin: 0; }
a { color: #1864ab; }
nav { display: flex; flex-wrap: wrap; gap: .3rem 1.4rem; margin-top: 1rem; }
.note { color: #52606d; }
section > div > .note { margin: .4rem 0; }
.pass { --ink: #1b6b30; --fill: #e3f7e7; }
.warn { --ink: #8a4b00; --fill: #fff1c2; }
.fail { --ink: #b0123f; --fill: #ffe0e7; }
.unknown { --ink: #4c3a9e; --fill: #ece8ff; }
.missing, .unreadable, .silenced { --ink: #3e4c59; --fill: #eceff2; }
.verdict { padding: .8rem 1rem; border-left: .5rem solid var(--ink); background: var(--fill); }
.verdict strong { color: var(--ink); font-size: 1.4rem; margin-right: .7rem; }
.badge {
  padding: .1rem .45rem; border-radius: .2rem; color: var(--ink); background: var(--fill);
  font-size: .8rem; font-weight: bold; text-transform: uppercase; white-space: nowrap;
}
dl { display: grid; grid-template-columns: max-content 1fr; gap: .2rem 1.5rem; margin: 1rem 0 0; }
dt { color: #52606d; }
dd { margin: 0; }
.grid { display: flex; flex-wrap: wrap; gap: 3px; }
.grid > * {
  min-width: 4.2rem; padding: .1rem .35rem; border: 1px solid var(--ink); border-radius: .2rem;
  color: var(--ink); background: var(--fill); font-size: .85rem; text-align: center;
  text-decoration: none; break-inside: avoid;
}
.grid.missing > *, .grid.unreadable > * { border-style: dashed; }
table { width: 100%; border-collapse: collapse; margin-bottom: .6rem; }
th { text-align: left; color: #52606d; font-size: .85rem; white-space: nowrap; }
th, td { padding: .3rem .8rem .3rem 0; border-bottom: 1px solid #d5dbe1; vertical-align: top; }
tr, svg { break-inside: avoid; }
.findings, .differences { table-layout: fixed; }
.findings th:nth-child(1) { width: 6.8rem; }
.findings th:nth-child(2) { width: 8.5rem; }
.findings th:nth-child(3), .differences th:nth-child(1) { width: 24%; }
.parts, .totals { font-size: .85rem; overflow-wrap: break-word; }
.parts td { padding-block: .1rem; }
.parts td:last-child { white-space: nowrap; }
summary > * + *, h3 > * + * { margin-left: .5rem; }
summary { padding: .25rem 0; cursor: pointer; }
details > div { margin: .2rem 0 1.2rem; }
[id] { scroll-margin-top: 3rem; }
svg { display: block; max-width: 100%; height: auto; }
@page { margin: 14mm; @bottom-right { content: counter(page) " / " counter(pages); font: 8pt sans-serif; } }
@media print {
  html { font-size: 9pt; }
  body { max-width: none; padding: 0; }
  nav, .serials > details:not([open]) { display: none; }
  details[open]:has(svg), .serials > details { break-inside: avoid; }
  svg { max-height: 150mm; }
  .parts { font-size: 6.5pt; }
}
`;
