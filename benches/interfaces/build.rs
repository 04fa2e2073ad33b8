//! Compiles the C kernels.

fn main() {
    let (kernels, include) = ("benches/costs/kernels.c", "../../crates/c/include");
    println!("cargo::rerun-if-changed={kernels}\ncargo::rerun-if-changed={include}");
    cc::Build::new().file(kernels).include(include).warnings_into_errors(true).compile("kernels");
}
