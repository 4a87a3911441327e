//! Enums that are declared together with their spellings.

/// `Name by method { Variant: "text", ... }` declares the enum, its list `ALL`, the method that gives each variant's
/// text, and `parse`.
macro_rules! spelled {
    (
        $(#[$doc:meta])*
        $name:ident by $spell:ident { $($(#[$variant_doc:meta])* $variant:ident $(= $value:literal)?: $text:literal,)* }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $($(#[$variant_doc])* $variant $(= $value)?,)*
        }

        impl $name {
            pub const ALL: [Self; [$($text),*].len()] = [$(Self::$variant),*];

            pub fn $spell(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }

            pub fn parse(text: &str) -> Option<Self> {
                Self::ALL.into_iter().find(|known| known.$spell() == text)
            }
        }
    };
}
pub(crate) use spelled;
