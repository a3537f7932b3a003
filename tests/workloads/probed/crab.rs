// Calls shop::Cart<u8>::total 10 times.
mod shop {
    pub struct Cart<T>(pub T);

    impl<T: Copy + Into<u64>> Cart<T> {
        #[inline(never)]
        pub fn total(&self) -> u64 {
            self.0.into()
        }
    }
}

fn main() {
    let sum: u64 = (0..10u8).map(|item| shop::Cart(item).total()).sum();
    assert_eq!(sum, 45);
}
