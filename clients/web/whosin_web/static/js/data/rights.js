// What a key or token may do. The page shows no control that the server would refuse.

const hasRole = ({ role }, ...names) => names.some((name) => role === `ROLE_${name}`);

/** From the Caller message. */
export function rightsOf(caller) {
  const canWrite = hasRole(caller, "WRITE", "ADMIN");
  /** A token that acts for one member, and not for the whole library. */
  const isMember = Boolean(caller.subject);
  return {
    /** Search by a selfie, and nothing else. */
    isGuest: hasRole(caller, "GUEST"),
    isMember,
    canRead: hasRole(caller, "READ", "TAG", "WRITE", "ADMIN"),
    /** Name faces, answer suggestions, correct groups, and undo that. */
    canTag: hasRole(caller, "TAG", "WRITE", "ADMIN"),
    canUpload: hasRole(caller, "UPLOAD", "WRITE", "ADMIN"),
    /** Add photos and people, and draw faces. */
    canWrite,
    /** Change or delete this photo. */
    canChange: (photo) => canWrite && (!isMember || photo.owner === caller.subject),
    /** Rename, merge, hide, erase and delete people. */
    canEditPeople: canWrite && !isMember,
    /** Add again a photo that was deleted. */
    canRestore: canWrite && !isMember,
    /** Make links for others. */
    canShare: canWrite && !isMember,
    /** Change the library's settings, and delete it. */
    isAdmin: hasRole(caller, "ADMIN"),
    canCreateLibraries: hasRole(caller, "ADMIN") && !caller.libraryId,
  };
}
