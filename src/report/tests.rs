use super::fixtures::Attention;
use crate::record::{Command, Record};
use crate::units::Bytes;

#[test]
fn a_saved_tour_reads_back_unless_it_is_damaged() {
    let read_back = |damage: fn(&mut Record)| {
        let (mut record, file) = (Attention::tour(), tempfile::NamedTempFile::new().unwrap());
        damage(&mut record);
        std::fs::write(&file, super::json(&record)).unwrap();
        crate::input::read_record(file.path()).map_err(|error| error.to_string())
    };
    assert_eq!(read_back(|_| ()).unwrap().points[0].attention.unwrap().span.context, 2048);
    let damages: [fn(&mut Record); 7] = [
        |record| record.command = Command::Sweep,
        |record| record.points[0].attention = None,
        |record| record.points[0].attention.as_mut().unwrap().layer.kv_heads = 0,
        |record| record.points[0].attention.as_mut().unwrap().span.new_tokens = 4096,
        |record| record.points[0].attention.as_mut().unwrap().score_bytes = Bytes(u64::MAX),
        |record| record.findings.contrasts[0].base = record.points.len(),
        |record| record.findings.contrasts[0].speed_up = 0.0,
    ];
    for damage in damages {
        assert!(read_back(damage).unwrap_err().contains("is damaged"));
    }
}
