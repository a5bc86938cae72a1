//! The page's WebAssembly module. It runs no script itself: the workers do.

fn main() {
    let root = gloo::utils::document().get_element_by_id("app").expect("index.html has #app");
    yew::Renderer::<memgrad::web::App>::with_root(root).render();
}
