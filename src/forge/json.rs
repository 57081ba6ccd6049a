//! Reading a forge's JSON.
//!
//! Forges put `null` in place of almost any field. So nulls are dropped before an answer is
//! converted, and a field that may be missing has a default.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::error::ForgeError;
use crate::untrusted::from_json;

pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, ForgeError> {
    convert(without_nulls(bytes)?)
}

pub fn without_nulls(bytes: &[u8]) -> Result<Value, ForgeError> {
    let mut value =
        from_json(bytes).map_err(|_| ForgeError::Malformed("it is not JSON".to_owned()))?;
    drop_nulls(&mut value);
    Ok(value)
}

pub fn convert<T: DeserializeOwned>(value: Value) -> Result<T, ForgeError> {
    serde_json::from_value(value).map_err(|error| ForgeError::Malformed(error.to_string()))
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
