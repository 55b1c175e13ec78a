//! Pixels in memory that is shared with the compositor.

use std::fs::File;
use std::os::fd::AsFd;

use deskrein_core::{Error, Result};
use wayland_client::protocol::wl_buffer::WlBuffer;
use wayland_client::protocol::wl_shm::{Format, WlShm};

use super::client::{Client, ignore, memory_file};

/// How pixels lie in memory.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub format: Format,
    pub width: u32,
    pub height: u32,
    /// Bytes from one row to the next.
    pub stride: u32,
}

/// A buffer. Using it as a file keeps it out of our own memory.
pub(super) struct Buffer {
    pub object: WlBuffer,
    pub file: File,
}

impl Buffer {
    /// One that starts with `bytes`, and is zero after them.
    pub fn new(client: &Client, shm: &WlShm, shape: Shape, bytes: &[u8]) -> Result<Self> {
        let Shape { format, width, height, stride } = shape;
        let length = u64::from(stride) * u64::from(height);
        let size = i32::try_from(length).ok().filter(|size| *size > 0).ok_or_else(|| {
            Error::unsupported(format!("Wayland cannot share {width}x{height} pixels."))
        })?;
        let file = memory_file(bytes)?;
        file.set_len(length).map_err(|cause| Error::io("make room for a picture", &cause))?;
        let (pool, queue) =
            (shm.create_pool(file.as_fd(), size, client.queue(), ignore()), client.queue());
        let object = pool.create_buffer(
            0,
            width as i32,
            height as i32,
            stride as i32,
            format,
            queue,
            ignore(),
        );
        pool.destroy();
        Ok(Self { object, file })
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.object.destroy();
    }
}
