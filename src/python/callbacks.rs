//! Every function of `lastmove._base` that the core calls.
//!
//! The compiler cannot check these names, so a test calls `resolve_callbacks`.

use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyString;

macro_rules! define_callbacks {
    ($($constant:ident = $module:literal, $name:literal;)*) => {
        $(pub static $constant: Callback =
            Callback { module: $module, name: $name, lookup: PyOnceLock::new() };)*

        /// Import and return every function that the core calls by name.
        #[pyfunction]
        pub fn resolve_callbacks(py: Python<'_>) -> PyResult<Vec<Bound<'_, PyAny>>> {
            [$(&$constant),*].iter().map(|callback| callback.resolve(py)).collect()
        }
    };
}

define_callbacks! {
    CONVERT_TO_INT = "validation.scalars", "convert_to_int";
    CONVERT_TO_BUFFER_OR_ITERATOR = "validation.sequences", "convert_to_buffer_or_iterator";
    DEPENDENCY_ANALYZER = "analysis.dependencies", "DependencyAnalyzer";
    COPY_ARRAY_ITEMS = "analysis.dependencies", "copy_array_items";
    PICKLE_STATE = "analysis.dependencies", "pickle_state";
    IS_PURE_RULE = "analysis.purity", "is_pure_rule";
    PREPARE_RULES = "analysis.rule_preparation", "prepare_rules";
    WARN_LARGE_DATA = "analysis.performance_warnings", "warn_large_data";
    WARN_FREQUENT_INVALIDATION = "analysis.performance_warnings", "warn_frequent_invalidation";
    RAISE_DATA_TOO_LARGE = "analysis.performance_warnings", "raise_data_too_large";
    MAKE_LIMIT_ERROR = "validation.rule_errors", "make_limit_error";
    MAKE_UNHASHABLE_ERROR = "validation.rule_errors", "make_unhashable_error";
    WARN_IF_DICT_VALUES_ARE_STATES = "validation.rule_errors", "warn_if_dict_values_are_states";
    PARSE_OVER_RESULT = "answer_codecs", "parse_over_result";
    PROGRESS = "output.progress", "Progress";
    FORMAT_REPR = "output.formatting", "format_repr";
    FILTER_TRACEBACK = "tracebacks", "filter_traceback";
}

/// The function or class `lastmove._base.{module}.{name}`.
pub struct Callback {
    module: &'static str,
    name: &'static str,
    /// The imported module and the interned name, cached on first use.
    lookup: PyOnceLock<(Py<PyModule>, Py<PyString>)>,
}

impl Callback {
    pub fn call<'py>(
        &self,
        py: Python<'py>,
        arguments: impl PyCallArgs<'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.resolve(py)?.call1(arguments)
    }

    fn resolve<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let (module, name) = self.lookup.get_or_try_init(py, || {
            let module = py.import(format!("lastmove._base.{}", self.module))?;
            PyResult::Ok((module.unbind(), PyString::intern(py, self.name).unbind()))
        })?;
        module.bind(py).getattr(name)
    }
}
