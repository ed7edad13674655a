// Replaces the camera with a canvas, whose picture `showScene` sets. Firefox cannot play a file as its fake device.

{
  let scene;
  window.cameraTracks = [];
  window.showScene = (base64) => {
    scene = new Blob([Uint8Array.from(atob(base64), (character) => character.charCodeAt(0))]);
  };

  if (navigator.mediaDevices) navigator.mediaDevices.getUserMedia = async () => {
    const canvas = document.createElement("canvas");
    let decodedScene, bitmap;
    const drawFrame = async () => {
      if (decodedScene !== scene) bitmap = await createImageBitmap((decodedScene = scene));
      if (canvas.width !== bitmap.width) Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
      canvas.getContext("2d").drawImage(bitmap, 0, 0);
    };
    await drawFrame();
    const stream = canvas.captureStream();
    const [track] = stream.getTracks();
    const timer = setInterval(() => (track.readyState === "live" ? window.isCameraFrozen || drawFrame() : clearInterval(timer)), 125);
    cameraTracks.push(track);
    return stream;
  };
}
