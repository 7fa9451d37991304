#include <gif_lib.h>

#include <cstring>
#include <memory>

#include "format/image.h"

namespace runnel {
namespace {

// Goes through a file frame by frame. Each must be drawn or skipped before the next.
class Frames {
 public:
  explicit Frames(std::string_view bytes) : rest_(bytes) {
    int error = 0;
    file_.reset(DGifOpen(&rest_, Read, &error));
    if (!file_) Refuse(error);
  }

  // Null after the last.
  const GifImageDesc* Next() {
    control_.TransparentColor = NO_TRANSPARENT_COLOR;
    for (GifRecordType type = UNDEFINED_RECORD_TYPE;
         !rest_.empty() && type != TERMINATE_RECORD_TYPE;) {
      Check(DGifGetRecordType(file_.get(), &type));
      if (type == EXTENSION_RECORD_TYPE) ReadExtension();
      if (type != IMAGE_DESC_RECORD_TYPE) continue;
      Check(DGifGetImageDesc(file_.get()));
      return &file_->Image;
    }
    return nullptr;
  }

  void Skip() {
    int size = 0;
    GifByteType* block = nullptr;
    Check(DGifGetCode(file_.get(), &size, &block));
    while (block != nullptr) Check(DGifGetCodeNext(file_.get(), &block));
  }

  void Draw(int64_t height, int64_t width, uint8_t* canvas) {
    constexpr std::pair<int, int> kPasses[] = {
        {0, 1}, {0, 8}, {4, 8}, {2, 4}, {1, 2}};  // Start and step.
    const GifImageDesc& frame = file_->Image;
    const ColorMapObject* palette = frame.ColorMap ? frame.ColorMap : file_->SColorMap;
    Require(palette != nullptr, "a frame of the GIF image has no palette");
    std::vector<GifPixelType> line(frame.Width);
    const int64_t visible = std::min<int64_t>(frame.Width, width - frame.Left);
    for (const auto& [first, step] :
         std::span(kPasses).subspan(frame.Interlace, frame.Interlace ? 4 : 1)) {
      for (int64_t y = frame.Top + first; y < frame.Top + frame.Height; y += step) {
        Check(DGifGetLine(file_.get(), line.data(), frame.Width));
        for (int64_t x = 0; y < height && x < visible; ++x) {
          if (line[x] == control_.TransparentColor) continue;
          Require(line[x] < palette->ColorCount,
                  "the GIF image uses a colour that its palette lacks");
          std::memcpy(canvas + 3 * (y * width + frame.Left + x), &palette->Colors[line[x]], 3);
        }
      }
    }
  }

 private:
  struct Close {
    void operator()(GifFileType* file) const { DGifCloseFile(file, nullptr); }
  };

  static int Read(GifFileType* file, GifByteType* to, int count) {
    auto& bytes = *static_cast<std::string_view*>(file->UserData);
    const size_t copied = bytes.copy(reinterpret_cast<char*>(to), count);
    bytes.remove_prefix(copied);
    return static_cast<int>(copied);
  }

  [[noreturn]] static void Refuse(int error) {
    const char* reason = GifErrorString(error);
    Fail(Code::kInvalidArgument, "cannot decode the GIF image: {}",
         reason ? reason : "it is truncated");
  }
  void Check(int result) const {
    if (result != GIF_OK) Refuse(file_->Error);
  }

  void ReadExtension() {
    int code = 0;
    GifByteType* block = nullptr;
    Check(DGifGetExtension(file_.get(), &code, &block));
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr)
      DGifExtensionToGCB(block[0], block + 1, &control_);
    while (block != nullptr) Check(DGifGetExtensionNext(file_.get(), &block));
  }

  std::string_view rest_;
  std::unique_ptr<GifFileType, Close> file_;
  GraphicsControlBlock control_ = {};
};

}  // namespace

// As in TensorFlow, the canvas is as large as the largest frame, and frames are never erased.
Tensor DecodeGif(std::string_view bytes, bool first_only) {
  Shape shape = {0, 0, 0, 3};
  for (Frames frames(bytes); const GifImageDesc* frame = frames.Next();) {
    CheckImageSize(1, frame->Height, frame->Width);
    shape = {first_only ? 1 : shape[0] + 1, std::max<int64_t>(shape[1], frame->Height),
             std::max<int64_t>(shape[2], frame->Width), 3};
    CheckImageSize(shape[0], shape[1], shape[2]);
    frames.Skip();
  }
  Require(shape[0] > 0, "the GIF image has no frames");
  Tensor pixels(DType::kUint8, shape);
  const int64_t size = shape.Count(1, 4);
  Frames frames(bytes);
  for (int64_t i = 0; i < shape[0]; ++i) {
    uint8_t* canvas = pixels.data<uint8_t>() + i * size;
    i == 0 ? std::fill_n(canvas, size, 0) : std::copy_n(canvas - size, size, canvas);
    Require(frames.Next() != nullptr, "the GIF image is damaged");
    frames.Draw(shape[1], shape[2], canvas);
  }
  return pixels;
}

}  // namespace runnel
