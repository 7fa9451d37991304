package runnel;

/** What a C++ object may point to, and so what it must keep alive. */
enum Kind {
  /** Points to no other object, as a tensor or a message. Results are copies. */
  VALUE,
  /**
   * May point into owners, as an output does into its graph. It keeps alive every owner that took
   * part, itself or through another holder, in a call that made or changed it. Results are copies.
   */
  HOLDER,
  /**
   * Is pointed to, as a graph or a runtime. It keeps alive the owners that it was made from, and no
   * later ones, so there are no cycles. Results are views.
   */
  OWNER
}
