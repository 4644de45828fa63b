//! A record that any release saved must open, whole, in every later one. Add fixtures; never change one.

use std::fs;
use std::path::Path;

use ridgewalk::input::read_record;
use ridgewalk::report::{self, Terminal};
use serde_json::Value;

/// Whether `now` has every key and value of `saved`. It may have more keys.
fn keeps(now: &Value, saved: &Value) -> bool {
    match (now, saved) {
        (Value::Object(now), Value::Object(saved)) => {
            saved.iter().all(|(key, saved)| now.get(key).is_some_and(|now| keeps(now, saved)))
        }
        (Value::Array(now), Value::Array(saved)) => {
            now.len() == saved.len() && now.iter().zip(saved).all(|(now, saved)| keeps(now, saved))
        }
        _ => now == saved,
    }
}

#[test]
fn every_saved_record_opens_whole_and_draws() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/records");
    let paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(paths.len() >= 3);
    for path in paths {
        let record = read_record(&path).unwrap();
        let saved = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        assert!(keeps(&serde_json::to_value(&record).unwrap(), &saved), "{path:?}");
        assert!(report::text(&record, Terminal { columns: 80 }).contains("Verdict"));
        assert_eq!(
            report::csv(&record).lines().count(),
            1 + record.points.len() + record.placed.len()
        );
    }
}
