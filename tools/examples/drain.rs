//! Drains a backlog of a million rows from a thread with a 64 KiB stack, through the C interface.
//!
//!     rustc -O --edition 2021 drain.rs -L DIRECTORY_OF_THE_LIBRARY && ./drain
//!
//! No call needs more stack for a longer backlog: rows go straight to the caller's buffer.

use std::ffi::CStr;
use std::os::raw::{c_char, c_int, c_void};
use std::ptr::{null, null_mut};

const BACKLOG: u64 = 1_000_000;
const ROWS_PER_READ: usize = 300_000;
const STACK_BYTES: usize = 64 * 1024;

// From replayring.h. A null pointer to options means the defaults.
const RR_UINT64: c_int = 9;

#[repr(C)]
struct Field {
    name: *const c_char,
    dtype: c_int,
    ndim: u32,
    shape: [i64; 12],
    rest: [u8; 32],
}

#[repr(C)]
struct Buf {
    data: *mut c_void,
    size: usize,
}

type Handle = *mut c_void;
type Opts = *const c_void;

#[link(name = "replayring")]
extern "C" {
    fn rr_last_error() -> *const c_char;
    fn rr_create(
        fields: *const Field,
        count: usize,
        rows: u64,
        opts: Opts,
        out: *mut Handle,
    ) -> c_int;
    fn rr_close(table: Handle);
    fn rr_writer_open(table: Handle, opts: Opts, out: *mut Handle) -> c_int;
    fn rr_extend(
        writer: Handle,
        values: *const Buf,
        count: usize,
        rows: usize,
        opts: Opts,
    ) -> c_int;
    fn rr_writer_close(writer: Handle);
    fn rr_follower_open(table: Handle, opts: Opts, out: *mut Handle) -> c_int;
    fn rr_read(
        follower: Handle,
        max_rows: usize,
        out: *const Buf,
        out_count: usize,
        timeout_ns: i64,
        ids: *mut i64,
        count: *mut usize,
    ) -> c_int;
    fn rr_follower_close(follower: Handle);
}

/// A handle that closes itself. Any of them may move to another thread.
struct Owned(Handle, unsafe extern "C" fn(Handle));

unsafe impl Send for Owned {}

impl Drop for Owned {
    fn drop(&mut self) {
        unsafe { (self.1)(self.0) }
    }
}

fn check(status: c_int) -> Result<(), String> {
    if status == 0 {
        return Ok(());
    }
    let message = unsafe { CStr::from_ptr(rr_last_error()) };
    Err(message.to_string_lossy().into_owned())
}

fn buf(values: &mut [u64]) -> Buf {
    Buf {
        data: values.as_mut_ptr().cast(),
        size: std::mem::size_of_val(values),
    }
}

fn table_with_backlog() -> Result<Owned, String> {
    let field = Field {
        name: b"serial\0".as_ptr().cast(),
        dtype: RR_UINT64,
        ndim: 0,
        shape: [0; 12],
        rest: [0; 32],
    };
    let mut table = Owned(null_mut(), rr_close);
    check(unsafe { rr_create(&field, 1, BACKLOG, null(), &mut table.0) })?;

    let mut writer = Owned(null_mut(), rr_writer_close);
    check(unsafe { rr_writer_open(table.0, null(), &mut writer.0) })?;
    let mut serials: Vec<u64> = (0..BACKLOG).collect();
    check(unsafe { rr_extend(writer.0, &buf(&mut serials), 1, BACKLOG as usize, null()) })?;
    Ok(table)
}

/// Reads until nothing is left, and returns how many rows came.
fn drain(table: Owned) -> Result<u64, String> {
    let mut follower = Owned(null_mut(), rr_follower_close);
    check(unsafe { rr_follower_open(table.0, null(), &mut follower.0) })?;
    let mut serials = vec![0; ROWS_PER_READ];
    let mut next = 0;
    loop {
        let (out, mut count) = (buf(&mut serials), 0);
        check(unsafe {
            rr_read(
                follower.0,
                ROWS_PER_READ,
                &out,
                1,
                0,
                null_mut(),
                &mut count,
            )
        })?;
        if count == 0 {
            return Ok(next);
        }
        for &serial in &serials[..count] {
            if serial != next {
                return Err(format!("expected row {next}, got {serial}"));
            }
            next += 1;
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let table = table_with_backlog()?;
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
    let rows = thread.spawn(move || drain(table))?.join().unwrap()?;
    println!(
        "drained {rows} rows in order on a {} KiB stack",
        STACK_BYTES / 1024
    );
    Ok(())
}
