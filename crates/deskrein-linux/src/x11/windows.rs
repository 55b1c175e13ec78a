//! Windows and monitors, by EWMH and RandR.

use deskrein_core::backend::{Subscription, Windows};
use deskrein_core::{
    Display, Error, Point, Rect, Result, Signal, Window, WindowId, WindowKind, WindowState,
    Workspace,
};
use x11rb::protocol::randr::ConnectionExt as _;
use x11rb::protocol::res::{ClientIdMask, ClientIdSpec, ConnectionExt as _};
use x11rb::protocol::xproto::{
    AtomEnum, ConfigureWindowAux, ConnectionExt, Gravity, InputFocus, MapState, StackMode,
};
use x11rb::{CURRENT_TIME, NONE};

use super::{OrBroken, Server, X11, unless_gone};
use crate::atspi::{Fate, Host, Surface};

/// The source of an EWMH request that acts for the user, which focus-stealing rules let through.
const PAGER: u32 = 2;
const ALL_DESKTOPS: u32 = u32::MAX;
const ICONIC: u32 = 3;

/// A window and the number of its workspace.
type OnWorkspace = (Window, Option<u32>);

fn id(window: &Window) -> u32 {
    window.id.0 as u32
}

/// `rect` grown by `sign` times the left, right, top and bottom of `extents`.
fn grown(rect: Rect, extents: &[u32], sign: i32) -> Rect {
    let &[left, right, top, bottom] = extents else { return rect };
    let by = |extent: u32| sign * extent.min(10_000) as i32;
    Rect::new(
        rect.left - by(left),
        rect.top - by(top),
        rect.right + by(right),
        rect.bottom + by(bottom),
    )
}

impl Server {
    /// Asks where the app's own X window is, without the window manager's frame.
    fn ask_client_rect(&self, window: u32) -> Result<impl FnOnce() -> Result<Option<Rect>>> {
        let size = self.conn.get_geometry(window).or_broken()?;
        let origin = self.conn.translate_coordinates(window, self.root, 0, 0).or_broken()?;
        Ok(move || {
            let both = unless_gone(size.reply())?.zip(unless_gone(origin.reply())?);
            Ok(both.map(|(size, at)| {
                Rect::sized(at.dst_x.into(), at.dst_y.into(), size.width.into(), size.height.into())
            }))
        })
    }

    /// Asks for all about one window. The result reads the answers.
    pub(super) fn ask_window(
        &self,
        window: u32,
        unmanaged: bool,
    ) -> Result<impl FnOnce() -> Result<Option<OnWorkspace>>> {
        let atoms = &self.atoms;
        let get = |name: u32| self.property(window, name);
        let (title, old_title, class) = (
            get(atoms._NET_WM_NAME)?,
            get(AtomEnum::WM_NAME.into())?,
            get(AtomEnum::WM_CLASS.into())?,
        );
        let (types, states, owner) = (
            get(atoms._NET_WM_WINDOW_TYPE)?,
            get(atoms._NET_WM_STATE)?,
            get(AtomEnum::WM_TRANSIENT_FOR.into())?,
        );
        let (frame, shadow) = (get(atoms._NET_FRAME_EXTENTS)?, get(atoms._GTK_FRAME_EXTENTS)?);
        let (desktop, claimed_pid) = (get(atoms._NET_WM_DESKTOP)?, get(atoms._NET_WM_PID)?);
        // In a sandbox an app claims its pid there; the X server knows the real one.
        let spec = ClientIdSpec { client: window, mask: ClientIdMask::LOCAL_CLIENT_PID };
        let real_pid = self.conn.res_query_client_ids(&[spec]).ok();
        let client = self.ask_client_rect(window)?;
        Ok(move || {
            let Some(client) = client()? else { return Ok(None) };
            let (types, states) = (types.numbers()?, states.numbers()?);
            let is_any = |wanted: &[u32]| types.iter().any(|kind| wanted.contains(kind));
            let owner = owner.number()?.filter(|owner| ![NONE, self.root, window].contains(owner));
            let menus = [
                atoms._NET_WM_WINDOW_TYPE_COMBO,
                atoms._NET_WM_WINDOW_TYPE_DROPDOWN_MENU,
                atoms._NET_WM_WINDOW_TYPE_MENU,
                atoms._NET_WM_WINDOW_TYPE_POPUP_MENU,
            ];
            let kind = match unmanaged {
                true if is_any(&menus) => WindowKind::Popup,
                // Tooltips, drag icons and notifications.
                true => return Ok(None),
                // It goes by itself, and is not the window that anybody waits for.
                false if is_any(&[atoms._NET_WM_WINDOW_TYPE_SPLASH]) => WindowKind::Popup,
                false
                    if is_any(&[
                        atoms._NET_WM_WINDOW_TYPE_DOCK,
                        atoms._NET_WM_WINDOW_TYPE_DESKTOP,
                    ]) =>
                {
                    WindowKind::Shell
                }
                false if is_any(&[atoms._NET_WM_WINDOW_TYPE_DIALOG]) || owner.is_some() => {
                    WindowKind::Dialog
                }
                false => WindowKind::Normal,
            };
            let has = |state| states.contains(&state);
            let state = if has(atoms._NET_WM_STATE_HIDDEN) {
                WindowState::Minimized
            } else if has(atoms._NET_WM_STATE_FULLSCREEN) {
                WindowState::Fullscreen
            } else if has(atoms._NET_WM_STATE_MAXIMIZED_HORZ)
                && has(atoms._NET_WM_STATE_MAXIMIZED_VERT)
            {
                WindowState::Maximized
            } else {
                WindowState::Normal
            };
            let real_pid =
                real_pid.and_then(|asked| asked.reply().ok()?.ids.first()?.value.first().copied());
            let (title, class) = (title.text()?, class.text()?);
            let found = Window {
                id: WindowId(window.into()),
                title: if title.is_empty() { old_title.text()? } else { title },
                app: class
                    .split('\0')
                    .rfind(|part| !part.is_empty())
                    .unwrap_or_default()
                    .to_lowercase(),
                pid: real_pid.filter(|pid| *pid != 0).or(claimed_pid.number()?).unwrap_or(0),
                bounds: grown(grown(client, &frame.numbers()?, 1), &shadow.numbers()?, -1),
                kind,
                state,
                owner: owner.map(|owner| WindowId(owner.into())),
                modal: has(atoms._NET_WM_STATE_MODAL),
                active: false,
                elsewhere: None,
                barred: None,
            };
            Ok(Some((found, desktop.number()?)))
        })
    }

    /// The app's window within a child of the root: itself, unless that is a window manager's frame.
    fn client_within(&self, top: u32) -> Result<u32> {
        let mut level = vec![top];
        for _ in 0..3 {
            let states = level.iter().map(|&window| self.property(window, self.atoms.WM_STATE));
            for (&window, state) in level.iter().zip(states.collect::<Result<Vec<_>>>()?) {
                if state.number()?.is_some() {
                    return Ok(window);
                }
            }
            let mut deeper = Vec::new();
            for window in level {
                let tree = unless_gone(self.conn.query_tree(window).or_broken()?.reply())?;
                deeper.extend(tree.into_iter().flat_map(|tree| tree.children));
            }
            level = deeper;
        }
        Ok(top)
    }

    /// The top-level window of an app that `window` is, or is in.
    fn app_window_around(&self, mut window: u32) -> Result<Option<u32>> {
        while window != NONE {
            let state = self.property(window, self.atoms.WM_STATE)?;
            let Some(tree) = unless_gone(self.conn.query_tree(window).or_broken()?.reply())? else {
                break;
            };
            // A window manager parks the focus on a window of its own when no app has it.
            if state.number()?.is_some() || (tree.parent == self.root && !self.is_managed()?) {
                return Ok(Some(window));
            }
            window = tree.parent;
        }
        Ok(None)
    }

    fn workspace_names(&self) -> Result<Vec<String>> {
        let count = self.property(self.root, self.atoms._NET_NUMBER_OF_DESKTOPS)?;
        let names = self.property(self.root, self.atoms._NET_DESKTOP_NAMES)?.text()?;
        let mut names = names.split('\0');
        let name = |number: u32| {
            names
                .next()
                .filter(|name| !name.is_empty())
                .map_or_else(|| number.to_string(), str::to_owned)
        };
        Ok((1..=count.number()?.unwrap_or(0).min(1000)).map(name).collect())
    }

    fn current_workspace(&self) -> Result<Option<u32>> {
        self.property(self.root, self.atoms._NET_CURRENT_DESKTOP)?.number()
    }

    pub(super) fn is_viewable(&self, window: u32) -> Result<bool> {
        let attributes = unless_gone(self.conn.get_window_attributes(window).or_broken()?.reply())?;
        Ok(attributes.is_some_and(|attributes| attributes.map_state == MapState::VIEWABLE))
    }

    fn is_managed(&self) -> Result<bool> {
        self.manager_supports(self.atoms._NET_ACTIVE_WINDOW)
    }
}

impl Windows for X11 {
    fn list(&self) -> Result<Vec<Window>> {
        let clients = self.property(self.root, self.atoms._NET_CLIENT_LIST_STACKING)?;
        let active = self.property(self.root, self.atoms._NET_ACTIVE_WINDOW)?;
        let supported = self.property(self.root, self.atoms._NET_SUPPORTED)?;
        let current = self.property(self.root, self.atoms._NET_CURRENT_DESKTOP)?;
        let tops = self.conn.query_tree(self.root).or_broken()?.reply().or_broken()?.children;
        let attributes = tops.iter().map(|&top| self.conn.get_window_attributes(top).or_broken());
        let attributes = attributes.collect::<Result<Vec<_>>>()?;
        let managed = supported.numbers()?.contains(&self.atoms._NET_ACTIVE_WINDOW);
        let current = current.number()?;

        let mut bottom_up: Vec<(u32, bool)> =
            clients.numbers()?.into_iter().map(|client| (client, false)).collect();
        for (top, attributes) in tops.into_iter().zip(attributes) {
            let shown =
                unless_gone(attributes.reply())?.filter(|a| a.map_state == MapState::VIEWABLE);
            bottom_up.extend(
                shown
                    .filter(|a| a.override_redirect || !managed)
                    .map(|a| (top, a.override_redirect)),
            );
        }
        let asked = bottom_up
            .into_iter()
            .rev()
            .map(|(window, unmanaged)| self.ask_window(window, unmanaged));
        let asked = asked.collect::<Result<Vec<_>>>()?;
        let active = if managed {
            active.number()?.map(|id| WindowId(id.into()))
        } else {
            self.keyboard_focus()?
        };
        let mut windows = Vec::new();
        for answer in asked {
            let Some((mut window, workspace)) = answer()? else { continue };
            window.active = Some(window.id) == active;
            if let Some(other) = workspace
                .filter(|own| *own != ALL_DESKTOPS && current.is_some_and(|now| now != *own))
            {
                window.elsewhere =
                    Some(self.workspace_names()?.get(other as usize).cloned().unwrap_or_default());
            }
            windows.push(window);
        }
        Ok(windows)
    }

    fn surfaces(&self) -> Result<Vec<deskrein_core::backend::Surface>> {
        self.all_surfaces()
    }

    fn programs(&self, pid: u32) -> Vec<String> {
        super::surfaces::programs(pid)
    }

    fn displays(&self) -> Result<Vec<Display>> {
        let work = self.property(self.root, self.atoms._NET_WORKAREA)?;
        let resources = self.property(self.root, AtomEnum::RESOURCE_MANAGER)?;
        let monitors =
            self.conn.randr_get_monitors(self.root, true).ok().and_then(|asked| asked.reply().ok());
        let size = self.conn.get_geometry(self.root).or_broken()?.reply().or_broken()?;
        let whole = Rect::sized(0, 0, size.width.into(), size.height.into());
        let work = work.numbers()?;
        let work = work.as_chunks().0.get(self.current_workspace()?.unwrap_or(0) as usize);
        let work =
            work.map_or(whole, |&[x, y, w, h]| Rect::sized(x as i32, y as i32, w as i32, h as i32));
        let resources = resources.text()?;
        let dpi = resources
            .lines()
            .find_map(|line| line.strip_prefix("Xft.dpi:")?.trim().parse::<f64>().ok());
        let display = |device, primary, bounds: Rect| {
            let work_area = bounds.intersect(work).unwrap_or(bounds);
            Display {
                device,
                primary,
                bounds,
                work_area,
                dpi: dpi.map_or(96, |dpi| dpi.round() as u32),
            }
        };

        let mut displays = Vec::new();
        for monitor in monitors.into_iter().flat_map(|reply| reply.monitors) {
            let name = self.conn.get_atom_name(monitor.name).or_broken()?.reply().or_broken()?.name;
            let bounds = Rect::sized(
                monitor.x.into(),
                monitor.y.into(),
                monitor.width.into(),
                monitor.height.into(),
            );
            let name = String::from_utf8_lossy(&name).into_owned();
            displays.extend(
                bounds.intersect(whole).map(|bounds| display(name, monitor.primary, bounds)),
            );
        }
        if displays.is_empty() {
            displays.push(display("screen".into(), true, whole));
        }
        displays.sort_by_key(|display| (!display.primary, display.bounds.left, display.bounds.top));
        displays[0].primary = true;
        Ok(displays)
    }

    fn workspaces(&self) -> Result<Vec<Workspace>> {
        let current = self.current_workspace()?;
        let names = self.workspace_names()?.into_iter().zip(0..);
        Ok(names.map(|(name, index)| Workspace { name, current: Some(index) == current }).collect())
    }

    fn switch_workspace(&self, index: usize) -> Result<()> {
        let data = [index as u32, CURRENT_TIME, 0, 0, 0];
        self.ask_manager(self.root, self.atoms._NET_CURRENT_DESKTOP, data)
    }

    fn notifications(&self) -> Result<Vec<Window>> {
        let mut found = Vec::new();
        for window in self.all_surfaces()?.into_iter().map(|surface| surface.window) {
            let types = self.property(id(&window), self.atoms._NET_WM_WINDOW_TYPE)?.numbers()?;
            if types.contains(&self.atoms._NET_WM_WINDOW_TYPE_NOTIFICATION) && window.is_showing() {
                found.push(window);
            }
        }
        Ok(found)
    }

    fn catch_up(&self) -> Result<()> {
        self.events.imminent.wait()?;
        self.await_manager()
    }

    fn at(&self, point: Point) -> Result<Option<WindowId>> {
        // This honours input shapes, so a click-through window is not what is at the point.
        let asked =
            self.conn.translate_coordinates(self.root, self.root, point.x as i16, point.y as i16);
        match asked.or_broken()?.reply().or_broken()?.child {
            NONE => Ok(None),
            top => Ok(Some(WindowId(self.client_within(top)?.into()))),
        }
    }

    fn keyboard_focus(&self) -> Result<Option<WindowId>> {
        let window = self.conn.get_input_focus().or_broken()?.reply().or_broken()?.focus;
        if window == u32::from(InputFocus::POINTER_ROOT) || window == self.root {
            return self.at(deskrein_core::backend::Input::pointer(self)?);
        }
        let top = self.focus_top.or_ask(window, || self.app_window_around(window))?;
        Ok(top.map(|top| WindowId(top.into())))
    }

    fn activate(&self, window: &Window) -> Result<()> {
        if !self.is_managed()? {
            let on_top = ConfigureWindowAux::new().stack_mode(StackMode::ABOVE);
            self.conn.configure_window(id(window), &on_top).or_broken()?.ignore_error();
            let focused =
                self.conn.set_input_focus(InputFocus::POINTER_ROOT, id(window), CURRENT_TIME);
            return unless_gone(focused.or_broken()?.check()).map(drop);
        }
        if window.elsewhere.is_some()
            && let Some(workspace) =
                self.property(id(window), self.atoms._NET_WM_DESKTOP)?.number()?
        {
            self.ask_manager(
                self.root,
                self.atoms._NET_CURRENT_DESKTOP,
                [workspace, CURRENT_TIME, 0, 0, 0],
            )?;
        }
        self.ask_manager(
            id(window),
            self.atoms._NET_ACTIVE_WINDOW,
            [PAGER, CURRENT_TIME, 0, 0, 0],
        )?;
        self.await_manager()
    }

    fn set_bounds(&self, window: &Window, bounds: Rect) -> Result<()> {
        let frame = self.property(id(window), self.atoms._NET_FRAME_EXTENTS)?.numbers()?;
        let shadow = self.property(id(window), self.atoms._GTK_FRAME_EXTENTS)?.numbers()?;
        let outer = grown(bounds, &shadow, 1);
        let client = grown(outer, &frame, -1);
        let (width, height) = (client.width().max(1) as u32, client.height().max(1) as u32);
        if self.manager_supports(self.atoms._NET_MOVERESIZE_WINDOW)? {
            // With this gravity the position is the frame's. The four bits say that all values are given.
            let flags = u32::from(Gravity::NORTH_WEST) | 0b1111 << 8 | PAGER << 12;
            let data = [flags, outer.left as u32, outer.top as u32, width, height];
            return self.ask_manager(id(window), self.atoms._NET_MOVERESIZE_WINDOW, data);
        }
        let place =
            ConfigureWindowAux::new().x(outer.left).y(outer.top).width(width).height(height);
        self.conn.configure_window(id(window), &place).or_broken()?.check().or_broken()
    }

    fn set_state(&self, window: &Window, state: WindowState) -> Result<()> {
        let atoms = &self.atoms;
        if !self.is_managed()? {
            return Err(Error::unsupported(
                "No window manager is running, so windows have no states.",
            ));
        }
        if state == WindowState::Minimized {
            return self.ask_manager(id(window), atoms.WM_CHANGE_STATE, [ICONIC, 0, 0, 0, 0]);
        }
        if window.state == WindowState::Minimized {
            self.activate(window)?;
            if state == WindowState::Normal {
                return Ok(());
            }
        }
        let set = |on: bool, first, second| {
            self.ask_manager(id(window), atoms._NET_WM_STATE, [on.into(), first, second, PAGER, 0])
        };
        set(state == WindowState::Fullscreen, atoms._NET_WM_STATE_FULLSCREEN, 0)?;
        set(
            state == WindowState::Maximized,
            atoms._NET_WM_STATE_MAXIMIZED_HORZ,
            atoms._NET_WM_STATE_MAXIMIZED_VERT,
        )
    }

    fn close(&self, window: &Window) -> Result<()> {
        if self.manager_supports(self.atoms._NET_CLOSE_WINDOW)? {
            return self.ask_manager(
                id(window),
                self.atoms._NET_CLOSE_WINDOW,
                [CURRENT_TIME, PAGER, 0, 0, 0],
            );
        }
        self.tell_app(id(window), [self.atoms.WM_DELETE_WINDOW, CURRENT_TIME, 0, 0, 0]).map(drop)
    }

    fn watch(&self, signal: &Signal) -> Result<Subscription> {
        self.events.watch_windows(signal)
    }
}

impl Host for X11 {
    fn bus_address(&self) -> Option<String> {
        let address =
            self.property(self.root, self.atoms.AT_SPI_BUS).and_then(|address| address.text());
        address.ok().filter(|address| !address.is_empty())
    }

    fn popups(&self, pid: u32) -> Result<Vec<Rect>> {
        let own = Windows::list(self)?.into_iter().filter(|window| window.pid == pid);
        Ok(own
            .filter(|window| window.kind == WindowKind::Popup)
            .map(|popup| popup.bounds)
            .collect())
    }

    fn fate(&self, window: &Window) -> Result<Fate> {
        let asked = self.conn.get_window_attributes(id(window)).or_broken()?;
        Ok(match unless_gone(asked.reply())? {
            None => Fate::Closed,
            Some(now) if now.map_state == MapState::UNMAPPED && window.is_showing() => Fate::Hidden,
            Some(_) => Fate::Stays,
        })
    }

    fn surface(&self, window: &Window) -> Result<Surface> {
        let shadow = self.property(id(window), self.atoms._GTK_FRAME_EXTENTS)?;
        let whole = self.ask_client_rect(id(window))?()?.unwrap_or(window.bounds);
        Ok(Surface { whole, content: grown(whole, &shadow.numbers()?, -1), relative: false })
    }
}
