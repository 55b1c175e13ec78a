//! The monitors, in the compositor's logical coordinates, which are the desktop's on Wayland.

use std::collections::BTreeMap;
use std::sync::Arc;

use deskrein_core::{Code, Display, Error, Rect, Result};
use parking_lot::Mutex;
use wayland_client::protocol::wl_output::{self, Transform, WlOutput};
use wayland_client::{Proxy, WEnum};
use wayland_protocols::xdg::xdg_output::zv1::client::zxdg_output_manager_v1::ZxdgOutputManagerV1;
use wayland_protocols::xdg::xdg_output::zv1::client::zxdg_output_v1::{self, ZxdgOutputV1};

use super::client::{Client, ignore, on};

/// A monitor.
#[derive(Clone, Debug)]
pub(crate) struct Output {
    pub object: WlOutput,
    /// Its connector, such as `DP-1`.
    pub name: String,
    pub bounds: Rect,
    /// Pixels to a logical unit.
    pub scale: f64,
    /// How its pixels are turned against what the eye sees.
    pub transform: Transform,
}

/// What the compositor has told of one.
#[derive(Default)]
struct Told {
    name: String,
    bounds: Rect,
    mode: (i32, i32),
    whole_scale: i32,
    transform: Option<Transform>,
}

/// Those that are bound, by the number of their global.
#[derive(Default)]
pub(super) struct Outputs(Mutex<Bound>);

#[derive(Default)]
struct Bound {
    manager: Option<ZxdgOutputManagerV1>,
    all: BTreeMap<u32, (WlOutput, Arc<Mutex<Told>>)>,
}

impl Client {
    fn follow(
        &self,
        name: u32,
        manager: &ZxdgOutputManagerV1,
    ) -> Option<(WlOutput, Arc<Mutex<Told>>)> {
        let told = Arc::<Mutex<Told>>::default();
        let (physical, logical) = (told.clone(), told.clone());
        let physical = on(move |_: &WlOutput, event, _| match event {
            wl_output::Event::Geometry { transform, .. } => {
                physical.lock().transform = transform.into_result().ok();
            }
            wl_output::Event::Mode { flags: WEnum::Value(flags), width, height, .. }
                if flags.contains(wl_output::Mode::Current) =>
            {
                physical.lock().mode = (width, height);
            }
            wl_output::Event::Scale { factor } => physical.lock().whole_scale = factor,
            _ => {}
        });
        let logical = on(move |_: &ZxdgOutputV1, event, _| {
            let mut told = logical.lock();
            let was = told.bounds;
            match event {
                zxdg_output_v1::Event::LogicalPosition { x, y } => {
                    told.bounds = Rect::sized(x, y, was.width(), was.height());
                }
                zxdg_output_v1::Event::LogicalSize { width, height } => {
                    told.bounds = Rect::sized(was.left, was.top, width, height);
                }
                zxdg_output_v1::Event::Name { name } => told.name = name,
                _ => {}
            }
        });
        let object = self.bind_one(name, 3, physical)?;
        manager.get_xdg_output(&object, self.queue(), logical);
        Some((object, told))
    }

    /// The monitors as they are now, at least one, from left to right.
    pub fn outputs(&self) -> Result<Vec<Output>> {
        let mut bound = self.known_outputs().0.lock();
        self.sync()?;
        let manager: ZxdgOutputManagerV1 =
            bound.manager.clone().map_or_else(|| self.bind(3, ignore()), Ok)?;
        let names = self.names::<WlOutput>();
        bound.all.retain(|name, _| names.contains(name));
        let new: Vec<_> = names.into_iter().filter(|name| !bound.all.contains_key(name)).collect();
        bound.all.extend(new.iter().filter_map(|&name| Some((name, self.follow(name, &manager)?))));
        bound.manager = Some(manager);
        if !new.is_empty() {
            self.sync()?;
        }

        let output = |(object, told): &(WlOutput, Arc<Mutex<Told>>)| {
            let told = told.lock();
            let (bounds, transform) = (told.bounds, told.transform.unwrap_or(Transform::Normal));
            let across = if u32::from(transform) % 2 == 1 { told.mode.1 } else { told.mode.0 };
            let scale = match across {
                0 => told.whole_scale.max(1).into(),
                pixels => f64::from(pixels) / f64::from(bounds.width()),
            };
            let (object, name) = (object.clone(), told.name.clone());
            (!bounds.is_empty() && object.is_alive()).then_some(Output {
                object,
                name,
                bounds,
                scale,
                transform,
            })
        };
        let mut outputs: Vec<_> = bound.all.values().filter_map(output).collect();
        outputs.sort_by_key(|output| (output.bounds.left, output.bounds.top));
        if outputs.is_empty() {
            let message = "The compositor has no monitor. Ask the person to connect or wake one.";
            return Err(Error::new(Code::DesktopUnavailable, message));
        }
        Ok(outputs)
    }

    /// The same for the portable code. Wayland has no main monitor, so the first stands in.
    pub fn displays(&self) -> Result<Vec<Display>> {
        let display = |(index, Output { name, bounds, scale, .. })| Display {
            device: name,
            primary: index == 0,
            bounds,
            work_area: bounds,
            dpi: (scale * 96.0).round() as u32,
        };
        Ok(self.outputs()?.into_iter().enumerate().map(display).collect())
    }
}
