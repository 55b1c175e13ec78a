//! Command lines, and the list of apps.

use deskrein_core::backend::InstalledApp;
use deskrein_core::{Error, Result};

/// The longest command line that `CreateProcess` takes, without its NUL.
const LONGEST: usize = 32766;

/// The command line from which the C runtime reads back exactly `args`.
pub fn command_line(program: &str, args: &[String]) -> Result<String> {
    // Windows ignores dots and spaces at the end of a file's name.
    let name = program.trim_end_matches(['.', ' ']).to_ascii_lowercase();
    let batch = name.ends_with(".bat") || name.ends_with(".cmd");
    if batch && args.iter().any(|arg| arg.contains(|c| "\"%!^&|<>()\r\n".contains(c))) {
        return Err(Error::invalid(
            "cmd.exe would read an argument of this batch file as a command. Leave out the \
             characters \" % ! ^ & | < > ( ) and line breaks, or use the PowerShell tool.",
        ));
    }
    let mut line = format!("\"{program}\"");
    for arg in args {
        line.push(' ');
        if !arg.is_empty() && !arg.contains([' ', '\t', '\n', '"']) {
            line.push_str(arg);
            continue;
        }
        line.push('"');
        let mut backslashes = 0;
        for c in arg.chars() {
            if c == '"' {
                line.push_str(&"\\".repeat(backslashes + 1));
            }
            backslashes = if c == '\\' { backslashes + 1 } else { 0 };
            line.push(c);
        }
        line.push_str(&"\\".repeat(backslashes));
        line.push('"');
    }
    if program.contains('"') || line.contains('\0') {
        return Err(Error::invalid("A command cannot hold NUL, nor a program's path a quote."));
    }
    if line.encode_utf16().count() > LONGEST {
        let message = format!("Windows takes at most {LONGEST} characters in a command line.");
        return Err(Error::invalid(message));
    }
    Ok(line)
}

/// The extensions of files that Windows runs, installs or imports when they are opened.
const PROGRAMS: &str = "exe com scr pif cpl bat cmd ps1 vb vbs vbe js jse wsf wsh hta msc msi msp \
    reg inf lnk url scf jar py pyw pyz appref-ms application appx msix appinstaller";

/// Whether opening the file `name` would run it.
pub fn is_program(name: &str) -> bool {
    // A stream's name may follow, and dots and spaces at the end are ignored.
    name.split(':').any(|name| {
        let extension = name.trim_end_matches(['.', ' ']).rsplit_once('.').map(|(_, it)| it);
        extension.is_some_and(|own| PROGRAMS.split(' ').any(|it| it.eq_ignore_ascii_case(own)))
    })
}

/// Whether a launch that failed with `hresult` certainly started nothing.
pub fn refused_outright(hresult: i32) -> bool {
    // No such file or path, access denied, a bad argument, cancelled by the person, and the three
    // that forbid an elevated caller to activate a Store app.
    matches!(
        hresult.cast_unsigned(),
        0x8007_0002 | 0x8007_0003 | 0x8007_0005 | 0x8007_0057 | 0x8007_04c7 | 0x8027_0251
            ..=0x8027_0253
    )
}

/// The name of a program as [`deskrein_core::Window::app`] has it, if `path` is one.
pub fn program_name(path: &str) -> Option<&str> {
    let (name, extension) = path.rsplit(['\\', '/']).next()?.rsplit_once('.')?;
    extension.eq_ignore_ascii_case("exe").then_some(name)
}

/// The app that `id` launches. `target` is its program's path or its app id.
pub fn app(id: String, name: String, target: &str) -> InstalledApp {
    // Explorer's entry leads to a folder of the shell, and not to a program.
    let explorer = id.ends_with(r"\Microsoft.Windows.Explorer").then_some("explorer");
    let program = program_name(target).or(explorer);
    // Microsoft.WindowsCalculator_8wekyb3d8bbwe!App is the calculator in every language.
    let package = target.split_once('!').and_then(|(family, _)| family.split('_').next());
    let product = package.and_then(|package| package.rsplit('.').next());
    let short = product.map(|name| match name {
        "immersivecontrolpanel" => "Settings",
        _ => name.strip_prefix("Windows").unwrap_or(name),
    });
    let owned = |names: &[Option<&str>]| {
        let names = names.iter().flatten().filter(|name| !name.is_empty());
        let mut names: Vec<String> = names.map(|&name| name.to_owned()).collect();
        names.dedup();
        names
    };
    // Notepad and Terminal hand a launch over to the process that runs, so its id finds no window.
    let window_apps = owned(&[program, product, short]);
    InstalledApp { id, name, other_names: owned(&[program, short]), kinds: Vec::new(), window_apps }
}

/// Adds `app` unless one from a better source already goes by its name.
pub fn add_if_new(apps: &mut Vec<InstalledApp>, app: InstalledApp) {
    let name = app.name.to_lowercase();
    let names = apps.iter().flat_map(|known| known.other_names.iter().chain([&known.name]));
    if !names.map(|known| known.to_lowercase()).any(|known| known == name) {
        apps.push(app);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// The C runtime's rules for the arguments after the program.
    fn split(line: &str) -> Vec<String> {
        let (mut args, mut quoted, mut backslashes) = (Vec::<String>::new(), false, 0);
        for c in line.chars() {
            if c == ' ' && !quoted {
                args.push(String::new());
            } else if let Some(arg) = args.last_mut() {
                if c == '"' {
                    arg.truncate(arg.len() - usize::div_ceil(backslashes, 2));
                }
                if c == '"' && backslashes % 2 == 0 { quoted = !quoted } else { arg.push(c) }
            }
            backslashes = if c == '\\' { backslashes + 1 } else { 0 };
        }
        args
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn arguments_arrive_as_they_are(args in prop::collection::vec("[a \"\\\\&é]{0,6}", 0..4)) {
            prop_assert_eq!(split(&command_line("a.exe", &args).unwrap()), args);
        }
    }

    #[test]
    fn a_program_is_known_however_its_name_is_spelt() {
        assert!(["a.EXE", "a.txt.bat. ", "a.txt:b.js", "a.cmd::$DATA"].into_iter().all(is_program));
        assert!(!["exe", "a.exe.txt", "a."].into_iter().any(is_program));
    }

    #[test]
    fn an_argument_never_becomes_a_command_of_a_batch_file() {
        assert!(command_line(r"C:\run.CMD. ", &["a&calc".into()]).is_err());
        assert!(command_line(r"C:\run.cmd", &["two words".into()]).is_ok());
        assert!(command_line("a.exe", &["x".repeat(40000)]).is_err());
    }

    #[test]
    fn an_app_that_hands_its_launch_over_is_known_by_its_program() {
        for (id, target, program) in [
            ("Microsoft.WindowsNotepad_8wekyb3d8bbwe!App", None, "Notepad"),
            ("Microsoft.WindowsTerminal_8wekyb3d8bbwe!App", None, "WindowsTerminal"),
            (
                "Microsoft.Windows.Explorer",
                Some("::{52205FD8-5DFB-447D-801A-D0B52F2E83E1}"),
                "explorer",
            ),
        ] {
            let app = app(format!(r"shell:AppsFolder\{id}"), String::new(), target.unwrap_or(id));
            assert!(app.window_apps.iter().any(|it| it == program), "{:?}", app.window_apps);
        }
    }

    #[test]
    fn settings_has_that_name_in_every_language() {
        let id =
            "windows.immersivecontrolpanel_cw5n1h2txyewy!microsoft.windows.immersivecontrolpanel";
        assert_eq!(app(id.into(), "Einstellungen".into(), id).other_names, ["Settings"]);
    }

    #[test]
    fn a_translated_store_app_keeps_its_english_name() {
        let id = "Microsoft.WindowsNotepad_8wekyb3d8bbwe!App";
        let mut apps = vec![app(id.into(), "Editor".into(), id)];
        add_if_new(&mut apps, app("n".into(), "notepad".into(), r"C:\Windows\notepad.exe"));
        add_if_new(&mut apps, app("r".into(), "regedit".into(), r"C:\Windows\regedit.EXE"));
        assert_eq!(
            apps.iter().map(|app| &*app.other_names[0]).collect::<Vec<_>>(),
            ["Notepad", "regedit"]
        );
    }
}
