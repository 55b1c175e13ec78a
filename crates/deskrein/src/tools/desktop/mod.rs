//! Tools that see and operate windows.

mod app;
mod direct;
mod keyboard;
mod look;
mod menu;
mod pointer;
mod query;
mod shared;
mod table;
mod text;
mod wait_for;

pub use look::save as save_picture;

use crate::tool::Declaration;

pub fn all() -> Vec<Declaration> {
    vec![
        Declaration::of::<look::Snapshot>(),
        Declaration::of::<look::Screenshot>(),
        Declaration::of::<look::DisplayInventory>(),
        Declaration::of::<query::Find>(),
        Declaration::of::<query::Get>(),
        Declaration::of::<query::Is>(),
        Declaration::of::<pointer::Click>(),
        Declaration::of::<keyboard::Type>(),
        Declaration::of::<pointer::Scroll>(),
        Declaration::of::<pointer::Move>(),
        Declaration::of::<keyboard::Shortcut>(),
        Declaration::of::<pointer::MultiSelect>(),
        Declaration::of::<keyboard::MultiEdit>(),
        Declaration::of::<direct::Invoke>(),
        Declaration::of::<direct::SetValue>(),
        Declaration::of::<direct::Toggle>(),
        Declaration::of::<table::Table>(),
        Declaration::of::<text::Text>(),
        Declaration::of::<menu::Menu>(),
        Declaration::of::<menu::Dialog>(),
        Declaration::of::<wait_for::WaitFor>(),
        Declaration::of::<app::App>(),
    ]
}
