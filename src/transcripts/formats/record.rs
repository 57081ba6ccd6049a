//! Structs that are filled where they stand.
//!
//! A row has room for the keys of every kind of record, and most stay empty. `derive(Deserialize)`
//! builds it field by field, builds a default beside it, and copies it at each level of nesting,
//! which takes a tenth of the time for reading a log.

use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// Declares a struct whose fields are read from the given JSON keys. A field whose key is absent
/// has its default, and other keys are passed over.
macro_rules! record {
    ($(#[$doc:meta])* $vis:vis struct $name:ident<$a:lifetime> {
        $($key:pat => $field_vis:vis $field:ident: $type:ty,)*
    }) => {
        $(#[$doc])*
        #[derive(Default)]
        $vis struct $name<$a> {
            $($field_vis $field: $type,)*
        }

        impl<'de: $a, $a> $crate::transcripts::formats::record::Record<'de> for $name<$a> {
            fn fill<A: serde::de::MapAccess<'de>>(&mut self, key: &str, map: &mut A) -> Result<(), A::Error> {
                use $crate::transcripts::formats::record::InPlace;
                match key {
                    $($key => map.next_value_seed(InPlace(&mut self.$field)),)*
                    _ => map.next_value().map(|serde::de::IgnoredAny| ()),
                }
            }
        }

        impl<'de: $a, $a> serde::Deserialize<'de> for $name<$a> {
            fn deserialize<D: serde::Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
                let mut record = Self::default();
                Self::deserialize_in_place(json, &mut record)?;
                Ok(record)
            }

            fn deserialize_in_place<D: serde::Deserializer<'de>>(json: D, place: &mut Self) -> Result<(), D::Error> {
                json.deserialize_map($crate::transcripts::formats::record::Fields(place))
            }
        }
    };
}
pub(super) use record;

pub trait Record<'de>: Deserialize<'de> {
    /// Reads the value that follows `key`.
    fn fill<A: MapAccess<'de>>(&mut self, key: &str, map: &mut A) -> Result<(), A::Error>;

    fn read(&mut self, line: &'de str) -> serde_json::Result<()> {
        // With a plain `StrRead`, a build for size calls the parser's smallest functions in another
        // crate's copy, and inlines none of them. No other crate has a copy for a reference.
        let mut text = serde_json::de::StrRead::new(line);
        let mut json = serde_json::Deserializer::new(&mut text);
        Self::deserialize_in_place(&mut json, self)?;
        json.end()
    }
}

pub struct InPlace<'p, T>(pub &'p mut T);

impl<'de, T: Deserialize<'de>> DeserializeSeed<'de> for InPlace<'_, T> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        T::deserialize_in_place(json, self.0)
    }
}

pub struct Fields<'p, T>(pub &'p mut T);

impl<'de, T: Record<'de>> Visitor<'de> for Fields<'_, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key_seed(Key)? {
            self.0.fill(key, &mut map)?;
        }
        Ok(())
    }
}

/// A key that holds an escape is none of ours, and reads as empty.
struct Key;

impl<'de> DeserializeSeed<'de> for Key {
    type Value = &'de str;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<&'de str, D::Error> {
        json.deserialize_str(self)
    }
}

impl<'de> Visitor<'de> for Key {
    type Value = &'de str;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_borrowed_str<E: de::Error>(self, key: &'de str) -> Result<&'de str, E> {
        Ok(key)
    }

    fn visit_str<E: de::Error>(self, _: &str) -> Result<&'de str, E> {
        Ok("")
    }
}
