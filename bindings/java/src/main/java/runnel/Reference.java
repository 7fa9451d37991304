package runnel;

/** A C++ object: one of Java's own, or, with a parent, a view of a part of that. */
record Reference(long address, Lifetime lifetime, NativeObject parent) {}
