//! DXGI desktop duplication. Every failure here only means that GDI takes the picture.

use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use deskrein_core::Rect;
use parking_lot::Mutex;
use windows::Win32::Foundation::HMODULE;
use windows::Win32::Graphics::Direct3D::D3D_DRIVER_TYPE_UNKNOWN;
use windows::Win32::Graphics::Direct3D11::*;
use windows::Win32::Graphics::Dxgi::Common::{
    DXGI_COLOR_SPACE_RGB_FULL_G22_NONE_P709, DXGI_FORMAT_B8G8R8A8_UNORM,
    DXGI_MODE_ROTATION_IDENTITY, DXGI_MODE_ROTATION_UNSPECIFIED,
};
use windows::Win32::Graphics::Dxgi::*;
use windows::core::Interface;

use crate::rules::coordinates::copy_pixels;
use crate::system::rect;

/// A monitor allows few duplications, so ours ends when no picture is asked for this long.
const IDLE: Duration = Duration::from_secs(10);
const FIRST_FRAME: Duration = Duration::from_millis(100);
const DEADLINE: Duration = Duration::from_secs(1);
/// How long GDI is used after a failure, which may be costly to repeat.
const REST: Duration = Duration::from_secs(60);

type Order = (Rect, Sender<Option<Vec<u8>>>);

/// Duplicates on a thread of its own, since a graphics driver can block.
#[derive(Default)]
pub struct Duplicator(Mutex<State>);

#[derive(Default)]
struct State {
    thread: Option<Sender<Order>>,
    failed: Option<Instant>,
}

impl Duplicator {
    pub fn grab(&self, area: Rect) -> Option<Vec<u8>> {
        let mut state = self.0.try_lock()?;
        if state.failed.is_some_and(|when| when.elapsed() < REST) {
            return None;
        }
        let (sender, picture) = mpsc::channel();
        let order = (area, sender);
        if state.thread.as_ref().is_none_or(|thread| thread.send(order.clone()).is_err()) {
            let (thread, orders) = mpsc::channel();
            thread.send(order.clone()).ok()?;
            std::thread::Builder::new().name("DXGI".into()).spawn(move || serve(&orders)).ok()?;
            state.thread = Some(thread);
        }
        drop(order);
        let pixels = picture.recv_timeout(DEADLINE).ok().flatten();
        if pixels.is_none() {
            *state = State { thread: None, failed: Some(Instant::now()) };
        }
        pixels
    }
}

fn serve(orders: &Receiver<Order>) {
    let mut adapters = None;
    while let Ok((area, reply)) = orders.recv_timeout(IDLE) {
        // A duplication is lost whenever the desktop or a display mode changes.
        let pixels = adapters.as_mut().and_then(|adapters: &mut Adapters| adapters.grab(area));
        let _ = reply.send(pixels.or_else(|| {
            adapters = None;
            adapters.insert(Adapters::find()?).grab(area)
        }));
    }
}

struct Adapters {
    factory: IDXGIFactory1,
    monitors: Vec<Monitor>,
}

struct Monitor {
    adapter: IDXGIAdapter1,
    output: IDXGIOutput,
    bounds: Rect,
    /// It is neither rotated nor in HDR, whose light colours a duplication clips to white.
    plain: bool,
    duplication: Option<Duplication>,
}

struct Duplication {
    /// A copy of the latest frame that the processor can read.
    latest: Option<ID3D11Texture2D>,
    frames: IDXGIOutputDuplication,
    context: ID3D11DeviceContext,
    device: ID3D11Device,
}

impl Adapters {
    fn find() -> Option<Self> {
        let mut monitors = Vec::new();
        // SAFETY: these calls take only indexes, and fail past the last one.
        unsafe {
            let factory: IDXGIFactory1 = CreateDXGIFactory1().ok()?;
            for adapter in (0..).map_while(|index| factory.EnumAdapters1(index).ok()) {
                for output in (0..).map_while(|index| adapter.EnumOutputs(index).ok()) {
                    let about = output.GetDesc().ok()?;
                    let bounds = rect(about.DesktopCoordinates);
                    let upright = matches!(
                        about.Rotation,
                        DXGI_MODE_ROTATION_IDENTITY | DXGI_MODE_ROTATION_UNSPECIFIED
                    );
                    let colours =
                        output.cast::<IDXGIOutput6>().and_then(|output| output.GetDesc1());
                    let plain = upright
                        && colours.ok().is_none_or(|it| {
                            it.ColorSpace == DXGI_COLOR_SPACE_RGB_FULL_G22_NONE_P709
                        });
                    if about.AttachedToDesktop.as_bool() {
                        monitors.push(Monitor {
                            adapter: adapter.clone(),
                            output,
                            bounds,
                            plain,
                            duplication: None,
                        });
                    }
                }
            }
            Some(Self { factory, monitors })
        }
    }

    fn grab(&mut self, area: Rect) -> Option<Vec<u8>> {
        // SAFETY: takes nothing.
        unsafe { self.factory.IsCurrent() }.as_bool().then_some(())?;
        let mut pixels = None;
        for monitor in self.monitors.iter_mut().filter(|it| it.bounds.intersect(area).is_some()) {
            if monitor.duplication.is_none() && monitor.plain {
                monitor.duplication = Duplication::start(monitor);
            }
            let duplication = monitor.duplication.as_mut()?;
            duplication.update(monitor.bounds)?;
            let size = area.width() as usize * area.height() as usize * 4;
            duplication.read(monitor.bounds, pixels.get_or_insert_with(|| vec![0; size]), area)?;
        }
        pixels
    }
}

impl Duplication {
    fn start(monitor: &Monitor) -> Option<Self> {
        let (mut device, mut context) = (None, None);
        // SAFETY: writes to locals. The device is made on the output's own adapter, as it must be.
        unsafe {
            let (driver, flags) = (D3D_DRIVER_TYPE_UNKNOWN, D3D11_CREATE_DEVICE_FLAG(0));
            let (to_device, to_context) = (Some(&raw mut device), Some(&raw mut context));
            let (adapter, software) = (&monitor.adapter, HMODULE::default());
            D3D11CreateDevice(
                adapter,
                driver,
                software,
                flags,
                None,
                D3D11_SDK_VERSION,
                to_device,
                None,
                to_context,
            )
            .ok()?;
            let device = device?;
            let frames =
                monitor.output.cast::<IDXGIOutput1>().ok()?.DuplicateOutput(&device).ok()?;
            Some(Self { latest: None, frames, context: context?, device })
        }
    }

    /// Makes `latest` what the monitor shows now.
    fn update(&mut self, bounds: Rect) -> Option<()> {
        let until = Instant::now() + FIRST_FRAME;
        loop {
            let wait = if self.latest.is_some() {
                Duration::ZERO
            } else {
                until.checked_duration_since(Instant::now())?
            };
            let (mut info, mut resource) = (DXGI_OUTDUPL_FRAME_INFO::default(), None);
            // SAFETY: writes to locals.
            match unsafe {
                self.frames.AcquireNextFrame(wait.as_millis() as u32, &mut info, &mut resource)
            } {
                Err(cause) if cause.code() == DXGI_ERROR_WAIT_TIMEOUT => {
                    return self.latest.as_ref().map(drop);
                }
                result => result.ok()?,
            }
            // A frame that reports only the pointer has no picture; the first one is often black.
            let kept =
                if info.LastPresentTime == 0 { Some(()) } else { self.keep(resource, bounds) };
            // SAFETY: a frame is held, and its texture is not used again.
            unsafe { self.frames.ReleaseFrame() }.ok().and(kept)?;
            if self.latest.is_some() {
                return Some(());
            }
        }
    }

    fn keep(&mut self, frame: Option<IDXGIResource>, bounds: Rect) -> Option<()> {
        let frame: ID3D11Texture2D = frame?.cast().ok()?;
        let mut shape = D3D11_TEXTURE2D_DESC::default();
        // SAFETY: writes to locals, and copies between textures of one size and format.
        unsafe {
            frame.GetDesc(&mut shape);
            let size = (bounds.width() as u32, bounds.height() as u32);
            (shape.Format == DXGI_FORMAT_B8G8R8A8_UNORM && (shape.Width, shape.Height) == size)
                .then_some(())?;
            if self.latest.is_none() {
                let (usage, access) = (D3D11_USAGE_STAGING, D3D11_CPU_ACCESS_READ.0 as u32);
                shape = D3D11_TEXTURE2D_DESC {
                    Usage: usage,
                    CPUAccessFlags: access,
                    BindFlags: 0,
                    MiscFlags: 0,
                    ..shape
                };
                self.device.CreateTexture2D(&shape, None, Some(&mut self.latest)).ok()?;
            }
            self.context.CopyResource(self.latest.as_ref()?, &frame);
        }
        Some(())
    }

    fn read(&self, bounds: Rect, pixels: &mut [u8], area: Rect) -> Option<()> {
        let (latest, mut mapped) = (self.latest.as_ref()?, D3D11_MAPPED_SUBRESOURCE::default());
        // SAFETY: `keep` checked that the texture has the size of `bounds`; it is read while mapped.
        unsafe {
            self.context.Map(latest, 0, D3D11_MAP_READ, 0, Some(&mut mapped)).ok()?;
            let pitch = mapped.RowPitch as usize;
            let length = pitch * (bounds.height() as usize - 1) + bounds.width() as usize * 4;
            copy_pixels(
                std::slice::from_raw_parts(mapped.pData.cast(), length),
                pitch,
                bounds,
                pixels,
                area,
            );
            self.context.Unmap(latest, 0);
        }
        Some(())
    }
}
