// What the user is told when something fails. The server's own messages are for programmers.

const CHANGED = "Nothing was saved: these faces were changed meanwhile. This is how they are now.";
const PERSON_GONE = "That person was merged or deleted meanwhile.";
const PHOTO_TOO_LARGE = "The photo is too large for Whosin to read.";
const NO_PICTURE = "The library has no picture of that.";
const UNREACHABLE = "The server cannot be reached.";
const NOT_READY = "The server cannot look at photos just now. Try again in a moment.";
const STORAGE = "The server cannot reach its storage. Try again in a moment.";
const NOT_ALLOWED = "Your link does not allow that.";
const KEY_UNKNOWN = "This link or key does not work. It may be mistyped, or have been withdrawn.";
const WRONG_ADDRESS = "The server does not answer at this address. Use the link that it printed.";

/** By an error's reason. One that has none of its own has its code, such as NOT_FOUND. */
export const SENTENCES = {
  // Codes
  ALREADY_EXISTS: "That is there already.",
  DEADLINE_EXCEEDED: "The server took too long to answer. Try again.",
  FAILED_PRECONDITION: "That cannot be done as things are now.",
  INTERNAL: "Something went wrong on the server. Its log says what.",
  INVALID_ARGUMENT: "That was not accepted. Check what you entered.",
  NOT_FOUND: "That is no longer there.",
  PERMISSION_DENIED: NOT_ALLOWED,
  RESOURCE_EXHAUSTED: "The server has no room for that just now.",
  UNAUTHENTICATED: KEY_UNKNOWN,
  UNAVAILABLE: UNREACHABLE,

  // Keys
  GUEST_SEARCH_OFF: "Guests cannot search these photos just now. Ask whoever sent you the link.",
  JWKS_UNAVAILABLE: "Your link cannot be checked just now. Try again in a moment.",
  NOT_YOURS: "That is someone else's, so you cannot change it.",
  OUT_OF_SCOPE: NOT_ALLOWED,
  TOKEN_EXPIRED: "This link has expired. Ask whoever sent it for a new one.",
  TOKEN_INVALID: KEY_UNKNOWN,
  TOKEN_MISSING: KEY_UNKNOWN,
  TOO_MANY_SEARCHES: "That was a lot of searches. Wait a minute, and try again.",
  WRONG_HOST: WRONG_ADDRESS,
  WRONG_LIBRARY: "Your link is for another library.",
  WRONG_ORIGIN: WRONG_ADDRESS,
  WRONG_ROLE: NOT_ALLOWED,

  // What has changed or gone
  CROP_LOST: NO_PICTURE,
  DELETED: "That was deleted earlier.",
  FACE_NOT_FOUND: "That face is no longer in the library.",
  GROUP_NOT_FOUND: CHANGED,
  LIBRARY_NOT_FOUND: "This library has been deleted.",
  MERGED: PERSON_GONE,
  NOT_IN_GROUP: CHANGED,
  PERSON_NOT_FOUND: PERSON_GONE,
  PHOTO_NOT_FOUND: "That photo is no longer in the library.",
  PICTURE_NOT_FOUND: NO_PICTURE,
  STALE: CHANGED,

  // Edits
  BAD_COVER: "A cover must be a face of this person, in a photo that is not hidden.",
  BOX_IN_VIDEO: "A face cannot be drawn in a video.",
  DIFFERENT_PEOPLE:
    "These groups hold faces of two different people. If they are one, merge them under People.",
  ERASED: "The data of this face was erased, so it cannot be compared with others.",
  ERASURE_PENDING: "It is erased, but a backup is still reading the old data, which goes after it.",
  EXCLUDED: "This photo is left out of recognition, so its faces cannot be compared with others.",
  FUTURE_DATE: "A date of birth cannot be in the future.",
  LABELLED: "One of these faces has a name already. Change that first.",
  NO_PREVIEW:
    "The library keeps no copy of this photo, so this takes its file. Open the photo and add the face there.",
  ONE_OPTED_OUT: "They cannot be merged while only one of them has opted out of recognition.",
  WHOLE_GROUP: "Those are all the faces of the group. Leave at least one in it.",
  WOULD_ERASE: "That person has opted out of recognition, so this would erase face data.",
  WRONG_FILE: "No face was added: that is not the file of this photo.",

  // Undoing
  ERASED_SINCE: "The last change erased something, which cannot be undone.",
  NOTHING_TO_UNDO: "There is nothing to undo.",
  NOT_LATEST: "Nothing was undone: something else has been done since.",

  // Files
  DAMAGED_IMAGE: "The photo is damaged or cut short.",
  DAMAGED_VIDEO: "The video is damaged or cut short.",
  DECODER_CRASHED: "The file cannot be opened. It may be damaged.",
  DECODER_TIMED_OUT: "The file takes too long to open. It may be damaged.",
  NOT_AN_IMAGE: "The file holds no photo that Whosin can read.",
  NO_FACE: "No face was found in this picture.",
  SEVERAL_FACES: "This picture shows several people. Choose one of the person alone.",
  TOO_LARGE: "That is more than the server takes at once.",
  TOO_MANY_BYTES: PHOTO_TOO_LARGE,
  TOO_MANY_FACES: "It shows more faces than Whosin can keep for one photo.",
  TOO_MANY_PIXELS: "The picture has too many pixels for Whosin to read.",
  TOO_MANY_SCANS: "The photo is saved in a way that would take too long to open.",
  UNSUPPORTED_JPEG_XL: "Whosin does not read JPEG XL.",
  UNSUPPORTED_RAW: "Whosin does not read RAW files.",
  UNSUPPORTED_VIDEO: "Whosin does not read this kind of video.",
  VIDEO_TOO_LONG: "The video is too long for Whosin to read.",

  // The server
  CLOTHING_DOWN: NOT_READY,
  DATABASE: STORAGE,
  DISK_FULL: "The server's disk is full.",
  MODEL_CHANGED: "The library is moving to a newer way of recognising faces. Try again later.",
  MODEL_MISMATCH: NOT_READY,
  OBJECT_STORAGE: STORAGE,
  OVERLOADED: "The server is busy. Try again in a moment.",
  PROCESS_DIED: NOT_READY,
  QUOTA: "This library has reached a limit that was set for it.",
  STARTING: "The server is starting.",
  STOPPING: "The server is stopping.",
  UNREACHABLE: NOT_READY,
  WORKER_UNAVAILABLE: NOT_READY,
};

/** By method, where a reason means something else. */
const EXCEPTIONS = {
  Undo: { STALE: "That cannot be undone: someone else has changed the same faces since." },
};

export class ServerError extends Error {
  /** `code` is as the Connect protocol spells it, such as "not_found". */
  constructor(code, reason, method) {
    const general = SENTENCES[code.toUpperCase()] ?? SENTENCES.INTERNAL;
    super(EXCEPTIONS[method]?.[reason] ?? SENTENCES[reason] ?? general);
    this.code = code;
    this.reason = reason;
  }
}

/** From a Failure message, which some answers hold. */
export const errorOf = ({ code, reason }) => new ServerError(code.toLowerCase(), reason);
