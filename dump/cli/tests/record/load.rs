//! Many threads, and kills. `tests/real/load.rs` has the same at full size.

#![cfg(unix)]

use crate::support::churn::{Churn, Setup, kill_at_random};

#[test]
fn sixteen_threads_lose_no_launch() {
    for (options, launches) in [("", 1000), ("--buffers full", 120)] {
        let setup = Setup::new(options);
        let mut churn = Churn::start(Some(&setup), 16, launches);
        churn.finish();
        assert_eq!(churn.check(), Some(16 * launches));
    }
}

#[test]
fn a_kill_loses_no_launch() {
    let with_launches = kill_at_random(24).into_iter().filter(|held| *held > Some(0));
    assert!(with_launches.count() >= 12);
}
