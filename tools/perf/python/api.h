/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The part of Python's stable ABI that we use, loaded when a script is asked for. So the build
 * needs no Python, and one binary works with any Python 3 from 3.7 on.
 */
#ifndef BRPERF_PYTHON_API_H
#define BRPERF_PYTHON_API_H

#include <sys/types.h>

#include "base/error.h"

typedef struct python_object PyObject;

#define PYTHON_FILE_INPUT 257 /* Py_file_input */
#define PYTHON_ONE_ARGUMENT 8 /* METH_O */

/* PyMethodDef. */
struct python_method {
	const char *name;
	PyObject *(*function)(PyObject *self, PyObject *argument);
	int flags;
	const char *doc;
};

/* clang-format off */
#define PYTHON_FUNCTIONS(F) \
	F(PyObject *, Py_BuildValue, const char *, ...) \
	F(PyObject *, Py_CompileString, const char *, const char *, int) \
	F(void, Py_DecRef, PyObject *) \
	F(int, Py_FinalizeEx, void) \
	F(void, Py_IncRef, PyObject *) \
	F(void, Py_InitializeEx, int) \
	F(PyObject *, PyBool_FromLong, long) \
	F(PyObject *, PyByteArray_FromStringAndSize, const void *, ssize_t) \
	F(PyObject *, PyBytes_FromStringAndSize, const void *, ssize_t) \
	F(int, PyCallable_Check, PyObject *) \
	F(PyObject *, PyCapsule_New, void *, const char *, void (*)(PyObject *)) \
	F(void *, PyCapsule_GetPointer, PyObject *, const char *) \
	F(PyObject *, PyCFunction_NewEx, const struct python_method *, PyObject *, PyObject *) \
	F(PyObject *, PyDict_Copy, PyObject *) \
	F(PyObject *, PyDict_GetItem, PyObject *, PyObject *) \
	F(PyObject *, PyDict_GetItemString, PyObject *, const char *) \
	F(PyObject *, PyDict_New, void) \
	F(int, PyDict_SetItem, PyObject *, PyObject *, PyObject *) \
	F(PyObject *, PyErr_Occurred, void) \
	F(void, PyErr_Print, void) \
	F(PyObject *, PyEval_EvalCode, PyObject *, PyObject *, PyObject *) \
	F(PyObject *, PyImport_AddModule, const char *) \
	F(int, PyList_Append, PyObject *, PyObject *) \
	F(PyObject *, PyList_AsTuple, PyObject *) \
	F(PyObject *, PyList_New, ssize_t) \
	F(ssize_t, PyList_Size, PyObject *) \
	F(long, PyLong_AsLong, PyObject *) \
	F(PyObject *, PyLong_FromLongLong, long long) \
	F(PyObject *, PyLong_FromUnsignedLongLong, unsigned long long) \
	F(PyObject *, PyModule_GetDict, PyObject *) \
	F(PyObject *, PyObject_CallObject, PyObject *, PyObject *) \
	F(int, PyObject_SetAttrString, PyObject *, const char *, PyObject *) \
	F(PyObject *, PyUnicode_DecodeFSDefault, const char *) \
	F(PyObject *, PyUnicode_DecodeUTF8, const char *, ssize_t, const char *) \
	F(PyObject *, PyUnicode_InternFromString, const char *)
/* clang-format on */

#define PYTHON_MEMBER(result, name, ...) result (*name)(__VA_ARGS__);
extern struct python_api {
	PYTHON_FUNCTIONS(PYTHON_MEMBER)
} py;
#undef PYTHON_MEMBER

/* Fills @py from BRPERF_LIBPYTHON, or else the newest libpython3 that is installed. */
int python_api_load(struct error *error);

/*
 * The functions below return new references, and take over those passed as a @value. NULL stands
 * for a failure whose exception is pending, and is passed on, so one check at the end is enough.
 */

/* Bytes that are not UTF-8 become backslash escapes. */
PyObject *python_text(const char *text);

static inline PyObject *python_number(u64 number)
{
	return py.PyLong_FromUnsignedLongLong(number);
}

static inline PyObject *python_share(PyObject *object)
{
	py.Py_IncRef(object);
	return object;
}

/* A borrowed string for a @literal, made only once. */
#define PYTHON_NAME(literal)                                                 \
	({                                                                   \
		static PyObject *name__;                                     \
		name__ ?: (name__ = py.PyUnicode_InternFromString(literal)); \
	})

void python_set_item(PyObject *dict, PyObject *key, PyObject *value);
#define python_put(dict, literal, value) python_set_item(dict, PYTHON_NAME(literal), value)
void python_append(PyObject *list, PyObject *value);

/* @value is the tuple of arguments. Does not call @function while an exception is pending. */
PyObject *python_call(PyObject *function, PyObject *value);

#endif
