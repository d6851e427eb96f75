//! Calls that hand out functions and tables.

use std::ffi::{CStr, c_char, c_void};

use dark_api::Uuid;
use fatbin_driver::{Code, entry_points};
use fatbin_recording::format::Counter;

use crate::session::Session;
use crate::{dispatch, exports, platform, tables};

wrappers! {
    cuGetProcAddress(name: *const c_char, answer: *mut usize, version: i32, flags: u64)
        => |call| call.then(|session| redirect(session, name, answer));
    cuGetProcAddress_v2(name: *const c_char, answer: *mut usize, version: i32, flags: u64, status: *mut i32)
        => |call| call.then(|session| redirect(session, name, answer));
    cuGetExportTable(table: *mut *const c_void, uuid: *const Uuid)
        => |call| call.then(|session| {
            if session.settings.log {
                session.log.say(&format!("table {{{}}}", *uuid));
            }
            tables::handed_out(session, *uuid, *table);
        });
}

/// Swaps the driver's answer for our export of the same function. Going by address leaves the
/// choice of version and of per-thread variant to the driver.
unsafe fn redirect(session: &Session, name: *const c_char, answer: *mut usize) {
    // SAFETY: The driver has just read the name and written the answer.
    let (name, answer) = unsafe {
        let Some(answer) = answer.as_mut().filter(|answer| **answer != 0 && !name.is_null()) else {
            return;
        };
        (CStr::from_ptr(name).to_string_lossy(), answer)
    };
    let (driver, all) = (dispatch::driver(), &entry_points::ALL);
    let first = all.partition_point(|entry| entry.name < &*name);
    let related = (first..all.len()).take_while(|&index| all[index].name.starts_with(&*name));
    let variants = related
        .clone()
        .filter(|&index| all[index].name[name.len()..].chars().next().is_none_or(|c| c == '_'));
    let stub = |index: usize| exports::STUBS[index] as usize;
    // Another driver may give several names one address, so the name's own variants go first.
    let candidates = variants.clone().chain(related);
    let is_export = |&index: &usize| [driver.real(index), stub(index)].contains(answer);
    // The driver that programs load may be a shell around another library, whose exports it answers with.
    let is_inner_export = |&index: &usize| {
        driver.real(index) != 0
            && platform::export_beside(*answer, all[index].name) == Some(*answer)
    };
    match candidates.clone().find(is_export).or_else(|| candidates.clone().find(is_inner_export)) {
        Some(index) if driver.is_watched(index) => *answer = stub(index),
        Some(_) => {}
        None => {
            if variants.into_iter().any(|index| driver.is_wrapped(index)) {
                session.state().recorder.count(Counter::Unplaced);
                session.warn(format!(
                    "the driver's {name} is none of its known exports, so calls to it go unseen"
                ));
            }
            if session.settings.log {
                *answer = dispatch::newer_function(&name, *answer).unwrap_or(*answer);
            }
        }
    }
}
