package runnel;

import java.util.function.LongConsumer;
import java.util.function.LongUnaryOperator;

/** A C++ class. The functions take an object's address. */
record Type(Kind kind, LongConsumer delete, LongUnaryOperator footprint) {}
