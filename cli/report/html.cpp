#include "report/html.hpp"

#include <fmt/format.h>

#include "table/terminal.hpp"

namespace cli::report {
namespace {

std::string row_of(std::initializer_list<Cell> cells, std::string_view tag) {
  std::string html = "<tr>";
  for (const Cell& cell : cells) {
    html += cell.kind.empty() ? fmt::format("<{0}>{1}</{0}>", tag, cell.html)
                              : fmt::format(R"(<{0} class="{2}">{1}</{0}>)", tag, cell.html, cell.kind);
  }
  return html + "</tr>\n";
}

}  // namespace

std::string escape(std::string_view text, std::size_t limit) {
  const bool is_cut = text.size() > limit;
  while (is_cut && limit > 0 && (static_cast<unsigned char>(text[limit]) & 0xc0) == 0x80) --limit;
  std::string html;
  for (const char letter : printable(text.substr(0, limit), "\n\t")) {
    switch (letter) {
      case '&': html += "&amp;"; break;
      case '<': html += "&lt;"; break;
      case '>': html += "&gt;"; break;
      case '"': html += "&quot;"; break;
      case '\'': html += "&#39;"; break;
      default: html += letter;
    }
  }
  return is_cut ? fmt::format("{}… ({} more bytes)", html, text.size() - limit) : html;
}

std::string note(std::string_view html) { return fmt::format("<p class=\"note\">{}</p>\n", html); }

std::string header_row(std::initializer_list<Cell> cells) { return row_of(cells, "th"); }

std::string row(std::initializer_list<Cell> cells) { return row_of(cells, "td"); }

std::string table(std::string_view rows, std::string_view kind) {
  return fmt::format("<div class=\"scroll\"><table class=\"{}\">\n{}</table></div>\n", kind, rows);
}

std::string_view style_sheet() {
  return R"css(
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #1b1f27; --faint: #5b6472;
  --rule: #e1e4ea; --main: #2563c9; --soft: #b9cff3; --mark: #c2570c; --alert: #fdf1dc; }
@media (prefers-color-scheme: dark) {
  :root { --page: #12151a; --card: #1b1f27; --ink: #e6e9ef; --faint: #9aa4b3;
    --rule: #303743; --main: #6ea3f7; --soft: #2f4a75; --mark: #f5a35c; --alert: #3a2f1a; }
}
* { box-sizing: border-box; }
body { margin: 0 auto; padding: 24px 16px; max-width: 1120px; background: var(--page); color: var(--ink);
  font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 26px; }
h2 { margin: 0; font-size: 20px; }
h3 { margin: 28px 0 0; font-size: 16px; }
h4 { margin: 8px 0 0; }
a { color: var(--main); }
section { margin: 20px 0; padding: 20px; background: var(--card); border: 1px solid var(--rule);
  border-radius: 10px; }
.note { margin: 2px 0 8px; color: var(--faint); font-size: 13px; }
.alert { margin: 8px 0; padding: 8px 12px; background: var(--alert); border-radius: 6px; font-size: 14px; }
.code, code, pre, h4 { font: 12.5px/1.45 ui-monospace, monospace; }
h4 { font-size: 14px; font-weight: 700; }
pre { margin: 6px 0; padding: 10px; background: var(--page); border-radius: 6px; white-space: pre-wrap; }
.tiles, .panels { display: grid; gap: 10px 28px; }
.tiles { gap: 10px; margin: 14px 0; grid-template-columns: repeat(auto-fit, minmax(140px, 1fr)); }
.tiles div { padding: 10px 12px; background: var(--page); border-radius: 8px; color: var(--faint);
  font-size: 13px; }
.tiles b { display: block; color: var(--ink); font-size: 20px; }
.panels { grid-template-columns: repeat(auto-fill, minmax(min(100%, 400px), 1fr)); }
.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-size: 13.5px; }
th, td { padding: 4px 8px; border-bottom: 1px solid var(--rule); text-align: left; }
th { color: var(--faint); font-size: 12px; font-weight: 600; overflow-wrap: normal; }
th.code, h4 .faint { font-family: system-ui, sans-serif; }
th.code { font-size: 12px; font-weight: 600; }
h4 .faint { font-weight: 400; }
td.code { min-width: 5em; }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
.plot { width: 22%; min-width: 60px; }
.strips .plot { width: 55%; }
.faint { color: var(--faint); font-size: 12px; }
svg { display: block; width: 100%; overflow: visible; }
svg text { fill: var(--faint); font-size: 11px; font-weight: 400; }
.main { fill: var(--main); }
.w0 { fill: #2f7ed8; } .w1 { fill: #e8892b; } .w2 { fill: #3aa35c; } .w3 { fill: #d6455d; } .w4 { fill: #8e63ce; }
.w5 { fill: #1fb0b8; } .w6 { fill: #b59a1a; } .w7 { fill: #d873b6; } .w8 { fill: #8a6240; } .w9 { fill: #8b93a1; }
.wash { opacity: .16; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 20px; margin: 6px 0 16px; }
.legend svg { display: inline; width: 12px; margin-right: 6px; }
.soft { fill: var(--soft); }
.dot { fill: var(--main); opacity: .5; }
.mark { stroke: var(--mark); stroke-width: 3; }
.rule { stroke: var(--rule); }
.orange { color: var(--mark); font-weight: 600; }
.gutter { padding-left: 52px; }
.ends { display: flex; justify-content: space-between; gap: 24px; margin: 4px 0 12px; color: var(--faint); }
.ends :last-child { text-align: right; }
details { padding: 5px 0; border-bottom: 1px solid var(--rule); font-size: 13.5px; }
summary { cursor: pointer; }
summary code { margin-right: 12px; }
@media (max-width: 640px) {
  body { padding: 16px 8px; }
  section { padding: 14px 10px; }
  th, td { padding: 4px 5px; }
  .stacked tr { display: flex; flex-wrap: wrap; align-items: center; padding: 5px 0;
    border-bottom: 1px solid var(--rule); }
  .stacked th, .stacked td { flex: 1 1 0; padding: 1px 5px; border: 0; text-align: left; }
  .stacked .code, .stacked .plot, .stacked .wide { flex: 1 0 100%; }
  .stacked .number { min-width: min-content; }
  .stacked td:first-child { font-weight: 700; }
  .stacked :is(td, th):empty, .stacked th:is(.code, .wide) { display: none; }
}
)css";
}

}  // namespace cli::report
