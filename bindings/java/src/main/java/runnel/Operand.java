package runnel;

/** What an op takes for a tensor: an output, an op that has just one, or a constant's value. */
public interface Operand extends Argument {
  /** A new object, which is the caller's to close. */
  Input asInput();
}
