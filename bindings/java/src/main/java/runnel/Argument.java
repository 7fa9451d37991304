package runnel;

/** One of an op's inputs: an {@link Operand}, or an {@link InputList}. */
public interface Argument {}
