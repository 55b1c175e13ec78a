//! What keeps a program on a private desktop from finding the person's.

/// Variables that name the person's desktop or a program on it, or that suit only that desktop.
const FOREIGN: &str = "ACCESSIBILITY_ENABLED AT_SPI_BUS_ADDRESS BROWSER CHROME_CONFIG_HOME \
    CHROME_USER_DATA_DIR CLUTTER_BACKEND DESKTOP_SESSION DESKTOP_STARTUP_ID DISPLAY EGL_PLATFORM \
    ELECTRON_OZONE_PLATFORM_HINT GDK_BACKEND GDK_DPI_SCALE GDK_SCALE GDMSESSION GIT_ASKPASS GTK_A11Y \
    GTK_IM_MODULE I3SOCK MOZ_ENABLE_WAYLAND NIRI_SOCKET NIXOS_OZONE_WL NO_AT_BRIDGE NVIM \
    QT_IM_MODULE QT_IM_MODULES QT_LINUX_ACCESSIBILITY_ALWAYS_ON QT_QPA_PLATFORM QT_SCALE_FACTOR \
    QT_SCREEN_SCALE_FACTORS SDL_VIDEODRIVER SESSION_MANAGER SSH_ASKPASS STY SUDO_ASKPASS SWAYSOCK \
    TMUX TMUX_PANE TMUX_TMPDIR WINDOWID XAUTHORITY XDG_ACTIVATION_TOKEN XDG_CURRENT_DESKTOP \
    XDG_SESSION_DESKTOP XDG_SESSION_TYPE XMODIFIERS";

/// The same, by the start of their names. A terminal's own let a command open a window of it.
const FOREIGN_FAMILIES: &str = "ALACRITTY_ DBUS_SESSION_ DBUS_STARTER_ GNOME_DESKTOP_ GNOME_SETUP_ \
    GNOME_TERMINAL_ HYPRLAND_ IBUS_ KDE_ KITTY_ KONSOLE_ VSCODE_ WAYLAND_ WEZTERM_";

/// The variables that name a folder of the session, and where that is within it.
///
/// A single-instance app finds its first instance by the bus, or by a lock or socket in one of these.
pub(crate) const FOLDERS: [(&str, &str); 9] = [
    ("XDG_RUNTIME_DIR", "run"),
    ("TMPDIR", "tmp"),
    ("TMUX_TMPDIR", "run"),
    ("XDG_CACHE_HOME", "home/.cache"),
    ("XDG_CONFIG_HOME", "home/.config"),
    ("XDG_DATA_HOME", "home/.local/share"),
    ("XDG_STATE_HOME", "home/.local/state"),
    // Firefox and Thunderbird prefer a folder in HOME to the above.
    ("MOZ_APP_DATA", "home/.config/mozilla"),
    ("MOZ_LOCAL_APP_DATA", "home/.cache/mozilla"),
];

/// What of the person's stays in use: by variable, its usual folder in HOME, and the entries. None of
/// them is the profile of an app with windows.
pub(crate) const SHARED: [(&str, &str, &str); 2] = [
    (
        "XDG_CONFIG_HOME",
        ".config",
        "containers fontconfig gh git go mise pip pnpm user-dirs.dirs user-dirs.locale uv",
    ),
    ("XDG_DATA_HOME", ".local/share", "Trash containers flatpak fnm fonts mise pipx pnpm uv"),
];

pub(crate) fn is_foreign(name: &str) -> bool {
    FOREIGN.split_whitespace().any(|known| known == name)
        || FOREIGN_FAMILIES.split_whitespace().any(|start| name.starts_with(start))
}
