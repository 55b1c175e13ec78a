//! The bytes of the clipboard's formats.

use super::text::{from_wide, to_wide};

/// `text` as UTF-16 with a NUL.
pub fn wide_bytes(text: &str) -> Vec<u8> {
    to_wide(text).into_iter().flat_map(u16::to_le_bytes).collect()
}

fn units(bytes: &[u8]) -> Vec<u16> {
    bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect()
}

/// The text in `CF_UNICODETEXT`.
pub fn text_in(bytes: &[u8]) -> String {
    from_wide(&units(bytes))
}

/// `HTML Format` for `fragment`: a header that counts bytes, and a page around it.
pub fn html_bytes(fragment: &str) -> Vec<u8> {
    let (before, after) =
        ("<html><body>\r\n<!--StartFragment-->", "<!--EndFragment-->\r\n</body></html>");
    let header = |page: usize| {
        let (start, end) = (page + before.len(), page + before.len() + fragment.len());
        format!(
            "Version:0.9\r\nStartHTML:{page:010}\r\nEndHTML:{:010}\r\nStartFragment:{start:010}\r\nEndFragment:{end:010}\r\n",
            end + after.len()
        )
    };
    [&header(header(0).len()), before, fragment, after, "\0"].concat().into_bytes()
}

/// The fragment in `HTML Format`, or all of it if its header is wrong.
pub fn html_in(bytes: &[u8]) -> String {
    let header = String::from_utf8_lossy(&bytes[..bytes.len().min(512)]);
    let number = |name| {
        header.lines().find_map(|line| line.strip_prefix(name)?.trim().parse::<usize>().ok())
    };
    let fragment = || bytes.get(number("StartFragment:")?..number("EndFragment:")?);
    String::from_utf8_lossy(fragment().unwrap_or(bytes)).trim_end_matches('\0').to_owned()
}

/// `CF_HDROP`: where the names start, a point, two flags of which the last says UTF-16, and the names.
pub fn files_bytes(paths: &[String]) -> Vec<u8> {
    let header = [20u32, 0, 0, 0, 1].into_iter().flat_map(u32::to_le_bytes);
    // Explorer does not take the form that lifts the limit on a path's length.
    let plain = |path: &String| match path.strip_prefix(r"\\?\UNC\") {
        Some(share) => format!(r"\\{share}"),
        None => path.strip_prefix(r"\\?\").unwrap_or(path).to_owned(),
    };
    header.chain(paths.iter().flat_map(|path| wide_bytes(&plain(path)))).chain([0, 0]).collect()
}

/// The paths in `CF_HDROP`.
pub fn files_in(bytes: &[u8]) -> Option<Vec<String>> {
    let [start, .., wide] = *bytes.get(..20)?.as_chunks::<4>().0 else { return None };
    let names = bytes.get(u32::from_le_bytes(start) as usize..)?;
    let names = if wide == [0; 4] {
        String::from_utf8_lossy(names).into_owned()
    } else {
        String::from_utf16_lossy(&units(names))
    };
    Some(names.split('\0').take_while(|name| !name.is_empty()).map(String::from).collect())
}

/// `CF_DIB` for rows of red, green, blue and alpha, on white, since few apps heed alpha in it.
pub fn bitmap_bytes(width: u32, height: u32, rgba: &[u8]) -> Vec<u8> {
    let header = [40, width, height, 32 << 16 | 1, 0, rgba.len() as u32, 0, 0, 0, 0];
    let on_white = |&[red, green, blue, alpha]: &[u8; 4]| {
        let mix = |own| (u32::from(own) * u32::from(alpha) / 255 + 255 - u32::from(alpha)) as u8;
        [mix(blue), mix(green), mix(red), 255]
    };
    let rows = rgba.chunks(width.max(1) as usize * 4).rev();
    let pixels = rows.flat_map(|row| row.as_chunks().0.iter().flat_map(on_white));
    header.into_iter().flat_map(u32::to_le_bytes).chain(pixels).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_bitmap_runs_from_the_bottom_and_a_path_loses_its_prefix() {
        assert_eq!(
            bitmap_bytes(1, 2, &[1, 2, 3, 255, 0, 0, 0, 0])[40..],
            [255, 255, 255, 255, 3, 2, 1, 255]
        );
        let paths = [r"\\?\C:\a", r"\\?\UNC\host\b"].map(String::from);
        assert_eq!(files_in(&files_bytes(&paths)).unwrap(), [r"C:\a", r"\\host\b"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn each_format_reads_back_and_no_bytes_make_a_reader_panic(text in "[aé😀<>\r\n]{1,20}", bytes: Vec<u8>) {
            prop_assert_eq!(&text_in(&wide_bytes(&text)), &text);
            prop_assert_eq!(&html_in(&html_bytes(&text)), &text);
            let paths = vec![text.clone(), text];
            prop_assert_eq!(files_in(&files_bytes(&paths)), Some(paths));
            let _ = (text_in(&bytes), html_in(&bytes), files_in(&bytes));
        }
    }
}
