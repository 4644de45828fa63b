//! The topology as sysfs gives it.

use std::fs;
use std::path::Path;

use super::{Cache, Topology};
use crate::units::Bytes;

pub(super) fn read(allowed: &[usize]) -> Topology {
    read_from(Path::new("/sys/devices/system/cpu"), allowed)
}

fn read_from(root: &Path, allowed: &[usize]) -> Topology {
    let mut topology = Topology::default();
    for cpu in allowed {
        let folder = root.join(format!("cpu{cpu}"));
        topology.cores.extend(cpu_list(&folder.join("topology/thread_siblings_list")));
        let capacity = text(&folder.join("cpu_capacity")).and_then(|text| text.parse().ok());
        topology.capacities.extend(capacity.map(|capacity: u32| (*cpu, capacity)));
        let entries = fs::read_dir(folder.join("cache")).into_iter().flatten().flatten();
        topology.caches.extend(entries.filter_map(|entry| data_cache(&entry.path())));
    }
    topology
}

fn text(file: &Path) -> Option<String> {
    Some(fs::read_to_string(file).ok()?.trim().to_owned())
}

fn data_cache(folder: &Path) -> Option<Cache> {
    text(&folder.join("type")).filter(|kind| kind != "Instruction")?;
    Some(Cache {
        level: text(&folder.join("level"))?.parse().ok()?,
        bytes: Bytes::kib(text(&folder.join("size"))?.strip_suffix('K')?.parse().ok()?),
        cpus: cpu_list(&folder.join("shared_cpu_list"))?,
    })
}

/// Reads a list such as `0-3,8`.
fn cpu_list(file: &Path) -> Option<Vec<usize>> {
    let mut cpus = Vec::new();
    for part in text(file)?.split(',') {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        cpus.extend(first.parse::<usize>().ok()?..=last.parse().ok()?);
    }
    Some(cpus)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write_under(root: &Path, name: String, text: &str) {
        let path = root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{text}\n")).unwrap();
    }

    #[test]
    fn the_fastest_cores_are_used_first() {
        let (root, all) = (tempfile::tempdir().unwrap(), [0, 1, 2, 3, 4]);
        for (cpu, capacity) in ["414", "414", "870", "1024", "870"].into_iter().enumerate() {
            write_under(root.path(), format!("cpu{cpu}/cpu_capacity"), capacity);
        }
        let topology = read_from(root.path(), &all).restricted_to(&all);
        assert_eq!(topology.cpus_in_order_of_use(), [3, 2, 4, 0, 1]);
    }

    #[test]
    fn shared_caches_count_once_and_instruction_caches_not_at_all() {
        let root = tempfile::tempdir().unwrap();
        let write = |name, text: &str| write_under(root.path(), name, text);
        let caches = [["Instruction", "1", "32K", "0,2"], ["Unified", "3", "8192K", "0-3"]];
        for cpu in [0, 2] {
            write(format!("cpu{cpu}/topology/thread_siblings_list"), "0,2");
            for (index, values) in caches.iter().enumerate() {
                for (file, value) in ["type", "level", "size", "shared_cpu_list"].iter().zip(values)
                {
                    write(format!("cpu{cpu}/cache/index{index}/{file}"), value);
                }
            }
        }
        let topology = read_from(root.path(), &[0, 2]).restricted_to(&[0, 2]);
        assert_eq!(topology.cores, [[0, 2]]);
        assert_eq!(
            topology.caches,
            [Cache { level: 3, bytes: Bytes::mib(8), cpus: vec![0, 1, 2, 3] }]
        );
    }
}
