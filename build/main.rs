//! Puts the Python that memgrad provides into a form that the engine can embed, and the page can download.

#[cfg(feature = "engine")]
mod bundles;
#[cfg(feature = "engine")]
mod freeze;
#[cfg(feature = "engine")]
#[path = "../src/python/module_name.rs"]
mod module_name;

fn main() {
    println!("cargo::rerun-if-changed=build");
    #[cfg(feature = "engine")]
    {
        let out = std::path::PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
        // `./dev` names one folder for all of its builds. Entries are named by hashes of what they are made from.
        let cache = std::env::var_os("MEMGRAD_BUILD_CACHE").map_or_else(|| out.join("cache"), Into::into);
        std::fs::create_dir_all(&cache).unwrap();
        let frozen = freeze::all(&out, &cache);
        bundles::all(&out, &cache, &frozen);
    }
}
