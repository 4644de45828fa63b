//! How much memory the process may take.

use std::fs;
use std::path::Path;

use sysinfo::System;

use crate::units::Bytes;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Allowance {
    pub total: Bytes,
    pub available: Bytes,
}

impl Allowance {
    pub fn read(system: &System) -> Self {
        let total = system.total_memory();
        // On macOS, sysinfo counts other programs' active pages as available.
        let available = if cfg!(target_os = "macos") {
            total.saturating_sub(system.used_memory())
        } else {
            system.available_memory()
        };
        let host = Self { total: Bytes(total), available: Bytes(available) };
        let membership = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        host.within_cgroups(&membership, Path::new("/sys/fs/cgroup"))
    }

    /// Applies the limit of the process's cgroup and of each one above it. sysinfo reads only the
    /// root, and counts the page cache as used, though the kernel gives that back on demand.
    fn within_cgroups(mut self, membership: &str, mount: &Path) -> Self {
        for line in membership.lines() {
            let (root, group, limit_files, used_keys) =
                match line.splitn(3, ':').collect::<Vec<_>>()[..] {
                    [_, "", group] => (
                        mount.to_owned(),
                        group,
                        ["memory.max", "memory.high"].as_slice(),
                        ["anon ", "shmem "],
                    ),
                    [_, "memory", group] => (
                        mount.join("memory"),
                        group,
                        ["memory.limit_in_bytes"].as_slice(),
                        ["total_rss ", "total_shmem "],
                    ),
                    _ => continue,
                };
            for level in Path::new(group.trim_start_matches('/')).ancestors() {
                let number = |file: &str, key: &str| -> Option<u64> {
                    let text = fs::read_to_string(root.join(level).join(file)).ok()?;
                    text.lines().find_map(|line| line.strip_prefix(key)?.parse().ok())
                };
                if let Some(limit) = limit_files.iter().filter_map(|file| number(file, "")).min() {
                    let used = used_keys.iter().filter_map(|key| number("memory.stat", key)).sum();
                    self.total = self.total.min(Bytes(limit));
                    self.available = self.available.min(Bytes(limit.saturating_sub(used)));
                }
            }
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowance(membership: &str, files: &[(&str, &str)]) -> (u64, u64) {
        let mount = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = mount.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let host = Allowance { total: Bytes(9000), available: Bytes(8000) };
        let allowed = host.within_cgroups(membership, mount.path());
        (allowed.total.0, allowed.available.0)
    }

    #[test]
    fn a_parent_cgroup_limits_its_child_and_page_cache_is_free() {
        let files = [
            ("a/b/memory.max", "max\n"),
            ("a/memory.max", "1000\n"),
            ("a/memory.stat", "anon 60\nshmem 40\nfile 850\nanon_thp 0\n"),
        ];
        assert_eq!(allowance("0::/a/b\n", &files), (1000, 900));
    }

    #[test]
    fn a_v1_container_sees_its_own_group_as_the_root() {
        let files =
            [("memory/memory.limit_in_bytes", "2000\n"), ("memory/memory.stat", "total_rss 50\n")];
        assert_eq!(allowance("5:cpu:/x\n4:memory:/docker/1f\n", &files), (2000, 1950));
    }

    #[test]
    fn without_cgroups_the_host_decides() {
        assert_eq!(allowance("", &[]), (9000, 8000));
    }
}
