package runnel;

import org.bytedeco.javacpp.FunctionPointer;
import org.bytedeco.javacpp.annotation.Properties;

/** What C++ calls at the end of an asynchronous call, on whichever thread ends it. */
@Properties(inherit = Library.class)
final class Listener extends FunctionPointer {
  Listener() {
    Library.load();
    allocate();
  }

  private native void allocate();

  public void call(long number, boolean flag) {
    Completion.finish(number, flag);
  }
}
