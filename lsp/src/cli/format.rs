//! `speclens fmt`: formats SMT-LIB scripts in place.

use std::io::{self, Write as _};
use std::path::Path;

use smtlib::format::format_script;

use super::check::read_script;
use super::{FormatArgs, Status, find_scripts};

pub(crate) fn format_files(args: FormatArgs) -> Status {
    let outcomes = match find_scripts(&args.paths) {
        Ok(paths) => paths.iter().map(|path| format_file(path, args.check)).collect(),
        Err(error) => vec![Err(error)],
    };
    outcomes.iter().filter_map(|it| it.as_ref().err()).for_each(|error| eprintln!("{error}"));
    match outcomes.into_iter().collect::<Result<Vec<bool>, _>>() {
        Err(_) => Status::BadInput,
        Ok(changes) if args.check && changes.contains(&true) => Status::Refuted,
        Ok(_) => Status::Done,
    }
}

/// Returns whether the script at `path` was unformatted. With `is_dry_run`, nothing is written.
fn format_file(path: &Path, is_dry_run: bool) -> Result<bool, files::Error> {
    let (name, text) = read_script(path)?;
    let formatted = format_script(&text).map_err(|error| {
        files::Error::from_offset(&name, &text, error.range.start, error.message)
    })?;
    let is_changed = formatted != text;
    let outcome = match (is_dry_run, is_changed) {
        (false, _) if path == "-" => io::stdout().write_all(formatted.as_bytes()),
        (_, false) => Ok(()),
        (true, true) => writeln!(io::stdout(), "{}: not formatted", name.display()),
        (false, true) => replace_contents(&path.canonicalize().unwrap_or(name.clone()), &formatted),
    };
    outcome.map(|()| is_changed).map_err(|error| files::Error::new(&name, error))
}

/// Replaces the text of the file atomically, and keeps its byte order mark and permissions.
fn replace_contents(path: &Path, text: &str) -> io::Result<()> {
    const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    if std::fs::read(path)?.starts_with(BYTE_ORDER_MARK) {
        file.write_all(BYTE_ORDER_MARK)?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().set_permissions(path.metadata()?.permissions())?;
    file.persist(path).map(drop).map_err(|error| error.error)
}
