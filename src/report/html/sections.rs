//! Text and tables on the page.

use maud::{Markup, html};

use crate::report::document::{Block, Section, Table};

/// A section with more rows than this starts folded.
const MOST_OPEN_ROWS: usize = 64;

pub fn draw(section: &Section) -> Markup {
    let blocks = html! { @for one in &section.blocks { (block(one)) } };
    html! {
        section {
            h2 { (section.heading) }
            @if section.rows() > MOST_OPEN_ROWS {
                details { summary { (section.rows()) " rows" } (blocks) }
            } @else {
                (blocks)
            }
        }
    }
}

fn block(block: &Block) -> Markup {
    html! {
        @match block {
            Block::Text(text) => p.line { (text) },
            Block::Footnote(text) => p.note { (text) },
            Block::Facts(rows) => div.scroll tabindex="0" {
                table.facts {
                    @for [name, value, remark] in rows {
                        tr { th scope="row" { (name) } td { (value) } td.note { (remark) } }
                    }
                }
            },
            Block::Table(figures) => div.scroll tabindex="0" { (table(figures)) },
        }
    }
}

fn table(table: &Table) -> Markup {
    let mut rows = 0..;
    html! {
        table {
            thead {
                @if table.columns.iter().any(|column| column.span.is_some()) {
                    tr {
                        @for spanned in table.columns.chunk_by(|a, b| a.span == b.span) {
                            @match &spanned[0].span {
                                Some(title) => th.span colspan=(spanned.len()) scope="colgroup" { (title) },
                                None => td colspan=(spanned.len()) {},
                            }
                        }
                    }
                }
                tr {
                    @for column in &table.columns {
                        th.words[column.is_words] scope="col" { (column.title_on_one_line()) }
                    }
                }
            }
            @for (caption, length) in &table.runs {
                tbody {
                    @if let Some(caption) = caption {
                        tr { th.words colspan=(table.columns.len()) scope="rowgroup" { (caption) } }
                    }
                    @for row in rows.by_ref().take(*length) {
                        tr {
                            @for column in &table.columns {
                                @let cell = column.cells[row].as_deref().unwrap_or(Table::ABSENT);
                                @if column.is_words { td.words { (cell) } } @else { td { (cell) } }
                            }
                        }
                    }
                }
            }
        }
    }
}
