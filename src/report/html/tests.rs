use itertools::Itertools;

use super::LARGEST;
use crate::format::Format;
use crate::record::Record;
use crate::report::fixtures::{self, Decode, Sweep};
use crate::report::html;

#[test]
fn every_page_is_small_and_refers_to_no_address() {
    for (name, record) in fixtures::gallery() {
        let page = html(&record);
        assert!(page.len() < LARGEST, "{name}: {}", page.len());
        assert!(!page.contains("://") && !page.contains(" src="), "{name}");
        assert!(!page.contains("NaN"), "{name}");
    }
}

#[test]
fn a_usual_run_is_shown_whole_with_the_answer_and_the_roofline_first() {
    for record in
        [Sweep::default().record(), Sweep::all_formats().record(), Decode::default().record()]
    {
        let page = html(&record);
        let order = ["<h1>", "class=\"answer\"", "id=\"roofline\"", "<table", "id=\"throughput\""];
        assert!(order.map(|part| page.find(part).unwrap()).is_sorted());
        assert!(!page.contains("Showing") && !page.contains("too large"));
    }
}

#[test]
fn the_largest_runs_fit_and_say_what_they_leave_out() {
    let upto = |most: usize| (1..=most).collect_vec();
    let records: [Record; 4] = [
        Sweep { batches: upto(1024), ..Sweep::all_formats() }.record(),
        Sweep { threads: upto(64), ..Sweep::all_formats() }.record(),
        Decode { contexts: upto(1024), batches: upto(4), ..Decode::default() }.record(),
        Decode { threads: upto(64), formats: vec![Format::F16, Format::Q4_0], ..Decode::default() }
            .record(),
    ];
    for record in records {
        let page = html(&record);
        assert!(page.len() < LARGEST, "{}", page.len());
        assert!(page.contains("Showing") && page.contains("too large for the page"));
        assert!(page.contains("class=\"mark\""));
    }
}

#[test]
fn a_page_explains_the_terms_that_it_uses() {
    let terms = |record| {
        let page = html(&record);
        let glossary = page.split_once("id=\"glossary\"").unwrap().1.to_owned();
        ["Ridge", "MBU", "Free batch", "Time to first token"]
            .map(|term| glossary.contains(&format!("<dt>{term}</dt>")))
    };
    assert_eq!(terms(Sweep::default().record()), [true, true, true, false]);
    assert_eq!(terms(fixtures::serving(|_| ())), [true, true, false, true]);
}

#[test]
fn markup_in_a_name_stays_text() {
    let page = html(&fixtures::named("</script><b>\"&"));
    assert_eq!((page.matches("</script>").count(), page.matches("<b>").count()), (1, 0));
    assert!(page.contains("&lt;/script&gt;&lt;b&gt;&quot;&amp;"));
}
